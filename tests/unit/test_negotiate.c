/*
 * Negotiating against simulated drivers, for the rules of hardware that neither an ordinary machine
 * nor the lab has. This file's event_open() takes the place of the system call.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/base/arch.h"
#include "record/opening/cycles.h"
#include "record/opening/negotiate.h"
#include "record/sysinfo/bench.h"
#include "tests/unit/unit.h"

#define DESCRIPTOR_LIMIT 256

/* Returns 0 or an errno. `leader` is NULL for a leader. */
typedef int driver(const struct perf_attr *attr, const struct perf_attr *leader);

static driver *current_driver;
static struct perf_attr open_attrs[DESCRIPTOR_LIMIT];

int event_open(const struct perf_attr *attr, UNUSED struct event_scope scope, int group_fd)
{
	errno = current_driver(attr, group_fd < 0 ? NULL : &open_attrs[group_fd]);
	if (errno)
		return -1;
	int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	assert_in_range(fd, 0, DESCRIPTOR_LIMIT - 1);
	open_attrs[fd] = *attr;
	return fd;
}

struct fixture {
	char root[32];
	struct event_list list;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
	assert_non_null(fixture);
	strcpy(fixture->root, "/tmp/pmrec-sysfs-XXXXXX");
	assert_non_null(mkdtemp(fixture->root));
	return setenv("PMREC_SYSFS", fixture->root, 1);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int tear_down(void **state)
{
	AUTO_FREE struct fixture *fixture = *state;
	event_list_deinit(&fixture->list);
	return nftw(fixture->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_file(const struct fixture *fixture, const char *name, const char *text)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/bus/event_source/devices/%s", fixture->root, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(path, 0700);
	}
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_ok(file_write(fd, path, span_of_string(text)));
}

/* `model` holds what a command would add to each attr. */
static struct error *negotiate(struct fixture *fixture, driver *kernel, const char *events,
			       struct perf_attr model, bool strict)
{
	current_driver = kernel;
	event_list_deinit(&fixture->list);
	assert_ok(event_list_parse_core(&fixture->list, events));
	vector_for_each(event, &fixture->list.events) {
		struct perf_attr *attr = &(*event)->attr;
		attr->sample_period = model.sample_period;
		attr->sample_type = model.sample_type;
		attr->read_format = model.read_format;
		attr->build_id = model.build_id;
		attr->inherit = model.inherit;
		attr->disabled = event_is_leader(*event);
	}
	const struct negotiate_options options = {
		model.sample_period ? NEGOTIATE_SAMPLING : NEGOTIATE_COUNTING, strict, { .cpu = -1 }
	};
	return event_list_negotiate(&fixture->list, &options);
}

static const struct perf_attr sampling = { .sample_period = 100003 };
static const struct perf_attr counting = { 0 };

static struct event *event_at(const struct fixture *fixture, size_t index)
{
	assert_true(index < fixture->list.events.count);
	return fixture->list.events.items[index];
}

static void assert_only_notice(const struct fixture *fixture, const char *text)
{
	assert_int_equal(fixture->list.notices.count, 1);
	assert_non_null(strstr(fixture->list.notices.items[0].text, text));
}

#define IBS_TYPE 11

/* IBS takes cycles at levels 1 and 2, and exclusions only with its software filter. */
static int amd(const struct perf_attr *attr, const struct perf_attr *leader)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return 0;
	if (attr->precise_ip == 0 && attr->type != IBS_TYPE)
		return leader && leader->precise_ip ? EINVAL : 0;
	if (attr->precise_ip == 3)
		return EOPNOTSUPP;
	if (attr->config != 0)
		return ENOENT;
	if (attr->sample_period == 0)
		return EINVAL;
	return attr->exclude_guest || (attr->exclude_kernel && attr->config2 != 1) ? EINVAL : 0;
}

static void ibs_gets_its_filter_and_a_period_that_it_can_use(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "cpu/type", "4");
	write_file(fixture, "ibs_op/type", "11");
	assert_ok(negotiate(fixture, amd, "cycles:upp", sampling, false));
	assert_string_equal(event_at(fixture, 0)->name, "cycles:u");
	assert_only_notice(fixture, "lowered to precise level 0");

	write_file(fixture, "ibs_op/format/swfilt", "config2:0");
	assert_ok(negotiate(fixture, amd, "cycles:uP,instructions:uP", sampling, true));
	const struct event *cycles = event_at(fixture, 0);
	assert_int_equal(cycles->attr.precise_ip, 2);
	assert_int_equal(cycles->attr.sample_period, 100000);
	assert_int_equal(cycles->requested.sample_period, 100003);
	assert_int_equal(event_at(fixture, 1)->attr.precise_ip, 0);
	assert_only_notice(fixture, "multiple of 16");
}

static void the_modifier_p_keeps_a_group_off_ibs(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "cpu/type", "4");
	write_file(fixture, "ibs_op/type", "11");
	write_file(fixture, "ibs_op/format/swfilt", "config2:0");
	assert_ok(negotiate(fixture, amd, "{cycles,instructions}:uP", sampling, true));
	assert_int_equal(event_list_group_size(&fixture->list, 0), 2);
	assert_int_equal(event_at(fixture, 0)->attr.precise_ip, 0);
	assert_int_equal(event_at(fixture, 0)->attr.config2, 0);
}

static void a_pmu_that_only_samples_is_not_called_missing(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "ibs_op/type", "11");
	assert_error(negotiate(fixture, amd, "ibs_op//u", sampling, false),
		     "cannot tell user mode");
	assert_ok(negotiate(fixture, amd, "ibs_op//", counting, false));
	assert_non_null(strstr(event_at(fixture, 0)->unsupported, "cannot count it"));

	AUTO(bench_deinit) struct bench bench;
	assert_ok(bench_init(&bench, &fixture->list, event_at(fixture, 0)->pmu));
	assert_int_equal(bench.opens.support, SUPPORT_YES);
}

static int old_big_little(const struct perf_attr *attr, UNUSED const struct perf_attr *leader)
{
	return attr->type == PERF_TYPE_HARDWARE && attr->config >> 32 ? ENOENT : 0;
}

static void arms_core_types_get_generic_events_by_their_own_codes(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "a53/type", "8");
	write_file(fixture, "a53/cpus", "0");
	write_file(fixture, "a53/events/cpu_cycles", "config=0x11");
	write_file(fixture, "a72/type", "9");
	write_file(fixture, "a72/cpus", "1");
	write_file(fixture, "a72/events/cpu_cycles", "config=0x11");
	assert_ok(negotiate(fixture, old_big_little, "cycles:P", sampling, true));
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(event_at(fixture, i)->attr.type, 8 + i);
		assert_int_equal(event_at(fixture, i)->attr.config, 0x11);
	}
}

static UNUSED void intels_code_for_cycles_is_replaced_on_amd(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "cpu/type", "4");
	assert_ok(event_list_parse_core(&fixture->list, "r003c:upp"));
	struct event *event = event_at(fixture, 0);
	struct negotiate_options options = { .strict = true };
	struct negotiator negotiator = { &fixture->list, &options, .cpu.vendor = CPU_VENDOR_AMD };
	assert_error(cycles_check_code(&negotiator, event), "AMD does not define");
	options.strict = false;
	assert_ok(cycles_check_code(&negotiator, event));
	assert_string_equal(event->name, "cycles:upp");
	assert_int_equal(event->attr.type, PERF_TYPE_HARDWARE);
	assert_only_notice(fixture, "r003c:upp is recorded as cycles");
}

static int sapphire_rapids(const struct perf_attr *attr, const struct perf_attr *leader)
{
	uint64_t leader_config = leader ? leader->config : 0;
	if (attr->config == 0x1cd && leader_config != 0x8203)
		return ENODATA;
	if (attr->config == 0x8000 && leader_config != 0x400)
		return EINVAL;
	return attr->config == 0x1cd && attr->precise_ip == 3 ? EINVAL : 0;
}

static void events_get_the_leaders_that_they_need(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "cpu/type", "4");
	write_file(fixture, "cpu/events/mem-loads-aux", "config=0x8203");
	write_file(fixture, "cpu/events/slots", "config=0x400");
	assert_ok(negotiate(fixture, sapphire_rapids, "r01cd:pp,rc0", sampling, true));
	const struct event *helper = event_at(fixture, 0), *loads = event_at(fixture, 1);
	assert_true(helper->helper && helper->attr.disabled && helper->attr.sample_period == 0);
	assert_true(loads->leader == helper && !loads->attr.disabled &&
		    loads->attr.precise_ip == 2);
	assert_true(event_is_leader(event_at(fixture, 2)));

	assert_ok(negotiate(fixture, sapphire_rapids, "r8000,{r8000,slots}", counting, true));
	assert_int_equal(fixture->list.events.count, 4);
	for (size_t i = 0; i < 4; i++) {
		assert_string_equal(event_at(fixture, i)->name, i % 2 ? "r8000" : "slots");
		assert_int_equal(event_at(fixture, i)->helper, i == 0);
		assert_null(event_at(fixture, i)->unsupported);
	}
}

static int old_kernel(const struct perf_attr *attr, UNUSED const struct perf_attr *leader)
{
	if (attr->build_id || attr->read_format & ABI_FORMAT_LOST ||
	    (attr->inherit && attr->sample_type & PERF_SAMPLE_READ))
		return EINVAL;
	if (attr->config3)
		return E2BIG;
	/* Apple's driver does this. */
	return attr->type == PERF_TYPE_RAW && !attr->exclude_guest ? EOPNOTSUPP : 0;
}

static void an_old_kernel_loses_only_what_is_optional(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "cpu/type", "4");
	struct perf_attr model = sampling;
	model.build_id = model.inherit = 1;
	model.read_format = ABI_FORMAT_LOST | PERF_FORMAT_ID;
	assert_ok(negotiate(fixture, old_kernel, "r01", model, true));
	const struct perf_attr *attr = &event_at(fixture, 0)->attr;
	assert_true(!attr->build_id && attr->exclude_guest && attr->read_format == PERF_FORMAT_ID);
	assert_error(negotiate(fixture, old_kernel, "cs/config3=1/", sampling, false),
		     "this config3");

	model.sample_type = PERF_SAMPLE_READ;
	assert_error(negotiate(fixture, old_kernel, "{r01,r02}:S", model, true), "Linux 6.12");
	assert_ok(negotiate(fixture, old_kernel, "{r01,r02}:S", model, false));
	assert_false(event_at(fixture, 1)->attr.inherit);
	assert_only_notice(fixture, "misses threads and children");
}

static int hybrid(const struct perf_attr *attr, UNUSED const struct perf_attr *leader)
{
	bool on_atom = attr->config >> 32 == 10;
	return (attr->type == PERF_TYPE_HW_CACHE && on_atom) || attr->config == 0x99 ? ENOENT : 0;
}

static void a_core_type_that_lacks_an_event_is_left_out(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "cpu_core/type", "4");
	write_file(fixture, "cpu_core/cpus", "0");
	write_file(fixture, "cpu_atom/type", "10");
	write_file(fixture, "cpu_atom/cpus", "1");
	assert_ok(negotiate(fixture, hybrid, "LLC-loads", sampling, false));
	assert_int_equal(fixture->list.events.count, 1);
	assert_string_equal(event_at(fixture, 0)->pmu_name, "cpu_core");
	assert_only_notice(fixture, "not recorded on the CPUs of cpu_atom");
	assert_error(negotiate(fixture, hybrid, "r99", sampling, false),
		     "does not have this event");
}

static void a_counted_group_goes_on_without_its_refused_leader(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "cpu/type", "4");
	assert_ok(negotiate(fixture, hybrid, "{r99,r01,r02}", counting, false));
	assert_int_equal(event_list_group_size(&fixture->list, 0), 2);
	assert_string_equal(event_at(fixture, 0)->name, "r01");
	assert_true(event_at(fixture, 0)->attr.disabled);
	assert_non_null(event_at(fixture, 2)->unsupported);
}

static void an_event_of_both_threads_is_pointed_out(void **state)
{
	struct fixture *fixture = *state;
	write_file(fixture, "cpu/type", "4");
	write_file(fixture, "cpu/format/any", "config:21");
	assert_ok(negotiate(fixture, hybrid, "r01,cpu/r01,any/", counting, false));
	assert_only_notice(fixture, "cpu/r01,any/ counts both threads");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(ibs_gets_its_filter_and_a_period_that_it_can_use),
		TEST(the_modifier_p_keeps_a_group_off_ibs),
		TEST(a_pmu_that_only_samples_is_not_called_missing),
		TEST(arms_core_types_get_generic_events_by_their_own_codes),
#ifdef __x86_64__
		TEST(intels_code_for_cycles_is_replaced_on_amd),
#endif
		TEST(events_get_the_leaders_that_they_need),
		TEST(an_old_kernel_loses_only_what_is_optional),
		TEST(a_core_type_that_lacks_an_event_is_left_out),
		TEST(an_event_of_both_threads_is_pointed_out),
		TEST(a_counted_group_goes_on_without_its_refused_leader),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
