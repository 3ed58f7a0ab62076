#include "record/opening/fallback.h"

#include <inttypes.h>
#include <limits.h>

#include "common/base/text.h"
#include "record/opening/cycles.h"
#include "record/opening/feature.h"
#include "record/opening/refusal.h"
#include "record/pmu/generic.h"

/* The kernel's timer fires no sooner, yet its samples would claim the shorter period. */
#define SHORTEST_CLOCK_PERIOD_NS 10000
#define IBS_PERIOD_STEP 16

/* What a recording can do without, where the kernel is too old for it. */
static const struct perf_attr optional_features[] = {
	{ .build_id = 1 },  { .read_format = ABI_FORMAT_LOST },
	{ .ksymbol = 1 },   { .bpf_event = 1 },
	{ .text_poke = 1 }, { .remove_on_exec = 1 },
};

static struct error *limit_rate(struct negotiator *negotiator, struct event *event)
{
	struct perf_attr *attr = &event->attr;
	int64_t limit = 0;
	if (attr->freq)
		TRY(machine_read_setting("perf_event_max_sample_rate", &limit));
	if (limit > 0 && attr->sample_freq > (uint64_t)limit) {
		uint64_t asked = attr->sample_freq;
		attr->sample_freq = limit;
		return event_list_notice(negotiator->list, EVENT_NOTICE_SUBSTITUTION, event,
					 "the frequency is lowered from %" PRIu64 " to %" PRId64
					 " Hz, the kernel's maximum\nraise that with: sudo sysctl "
					 "kernel.perf_event_max_sample_rate=%" PRIu64,
					 asked, limit, asked);
	}
	if (!attr_is_clock(attr) || attr->freq || attr->sample_period == 0 ||
	    attr->sample_period >= SHORTEST_CLOCK_PERIOD_NS)
		return NULL;
	attr->sample_period = SHORTEST_CLOCK_PERIOD_NS;
	return event_list_notice(negotiator->list, EVENT_NOTICE_SUBSTITUTION, event,
				 "the period of %s is raised to %d ns, the timer's shortest",
				 event->name, SHORTEST_CLOCK_PERIOD_NS);
}

static struct error *prepare_for_counting(struct negotiator *negotiator, struct event *event)
{
	struct perf_attr *attr = &event->attr;
	/* The kernel would throttle an event that overflows often, and stop counting meanwhile. */
	attr->freq = 0;
	attr->sample_period = 0;
	if (attr_is_clock(attr) && (attr->exclude_user || attr->exclude_kernel))
		TRY(event_list_notice(negotiator->list, EVENT_NOTICE_PLAIN, event,
				      "%s is the time in user and kernel mode together: a clock's "
				      "count ignores u and k",
				      event->typed));
	bool precise = attr->precise_ip || event->precise_max;
	attr->precise_ip = 0;
	event->precise_max = false;
	if (!precise)
		return NULL;
	return event_list_notice(
		negotiator->list, EVENT_NOTICE_PLAIN, event,
		"%s is counted without its precise modifier, which applies only to "
		"sampling",
		event->typed);
}

/* Of all tracepoints, only system calls and uprobes are taken to happen in user mode. */
static struct error *report_user_tracepoint(struct negotiator *negotiator,
					    const struct event *event)
{
	const char *system = event->tracepoint_system;
	if (!system || !event->attr.exclude_kernel || strcmp(system, "syscalls") == 0)
		return NULL;
	return event_list_notice(negotiator->list, EVENT_NOTICE_SUBSTITUTION, event,
				 "%s:* sees nothing in user mode, unless those are uprobes\n"
				 "leave out the modifier u",
				 system);
}

struct error *fallback_prepare(struct negotiator *negotiator, struct event *event)
{
	TRY(report_user_tracepoint(negotiator, event));
	TRY(cycles_check_code(negotiator, event));
	if (negotiator->options->mode == NEGOTIATE_COUNTING)
		return prepare_for_counting(negotiator, event);
	/* In {a,b}:Sp the modifier is for the event that samples. x86 refuses it on the others. */
	if (event->attr.sample_period == 0 && !event->has_aux) {
		event->attr.precise_ip = 0;
		event->precise_max = false;
	}
	return limit_rate(negotiator, event);
}

static bool drop_unknown_features(struct perf_attr *attr)
{
	bool dropped = false;
	for (size_t i = 0; i < ARRAY_SIZE(optional_features); i++) {
		struct perf_attr plain = trial_plain_attr();
		attr_add(&plain, &optional_features[i]);
		if (attr_has_any(attr, &optional_features[i]) &&
		    trial_errno(&plain, SCOPE_SELF, -1) == EINVAL) {
			attr_remove(attr, &optional_features[i]);
			dropped = true;
		}
	}
	return dropped;
}

static bool ask_for_less_privilege(struct event *event)
{
	struct perf_attr *attr = &event->attr;
	/* Newer kernels want this even of an event that excludes the kernel. */
	if (attr->exclude_kernel && attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
	    !attr->exclude_callchain_kernel) {
		attr->exclude_callchain_kernel = 1;
		return true;
	}
	/* These happen in the kernel or outside every task, so user mode would see none. */
	if (event->has_privilege_modifier || attr->exclude_kernel || event->system_wide ||
	    event->probe_path || attr->type == PERF_TYPE_TRACEPOINT)
		return false;
	attr->exclude_kernel = attr->exclude_hv = 1;
	event->forced_user_only = true;
	return true;
}

/* AMD forwards precise core events to its IBS PMU. NULL if the event does not use IBS. */
static struct pmu *ibs_pmu(const struct negotiator *negotiator, const struct event *event)
{
	if (text_starts_with(event->pmu_name, "ibs_"))
		return event->pmu;
	bool forwarded = event->pmu && event->pmu->is_core && event->attr.precise_ip;
	return forwarded ? pmu_set_find(&negotiator->list->pmus, "ibs_op") : NULL;
}

bool fallback_leave_ibs(const struct negotiator *negotiator, struct event *event)
{
	struct pmu *ibs = ibs_pmu(negotiator, event);
	if (!event->precise_max || !ibs || ibs == event->pmu)
		return false;
	event->precise_max = false;
	event->attr.precise_ip = 0;
	event->attr.config2 = event->requested.config2;
	return true;
}

/*
 * Before Linux 6.6, Arm's driver takes no generic event that names one of several core types. Each
 * of them lists the same event in sysfs.
 */
static bool take_code_from_sysfs(struct event *event)
{
	struct perf_attr *attr = &event->attr;
	bool names_core_type = event->pmu && attr->config >> 32;
	const char *name = names_core_type
				   ? generic_event_sysfs_name(attr->type, attr->config, event->pmu)
				   : NULL;
	if (!name)
		return false;
	char spelling[2 * NAME_MAX];
	snprintf(spelling, sizeof(spelling), "%s/%s/", event->pmu_name, name);
	AUTO_EVENT_LIST struct event_list named = { 0 };
	if (error_keep_shortage(&event->pmu->set->shortage,
				event_list_parse_core(&named, spelling)))
		return false;
	attr->type = named.events.items[0]->attr.type;
	attr->config = named.events.items[0]->attr.config;
	return true;
}

/* Drivers disagree about exclusions. These variants all measure the same code. */
static int open_variant(const struct negotiator *negotiator, struct event *event, int group_fd)
{
	struct perf_attr variants[3];
	size_t count = 0;
	if (!event->has_guest_modifier && !event->attr.exclude_guest) {
		variants[count] = event->attr;
		variants[count++].exclude_guest = 1;
	}
	if (event->attr.exclude_hv) {
		variants[count] = event->attr;
		variants[count++].exclude_hv = 0;
	}
	struct pmu *ibs = ibs_pmu(negotiator, event);
	const struct pmu_format *filter = ibs ? pmu_find_format(ibs, "swfilt") : NULL;
	if (filter) {
		variants[count] = event->attr;
		pmu_format_set(filter, 1, &variants[count++]);
	}
	for (size_t i = 0; i < count; i++) {
		int fd = trial_open(&variants[i], negotiator_scope(negotiator, event), group_fd);
		if (fd >= 0) {
			event->attr = variants[i];
			return fd;
		}
	}
	return -1;
}

/* Returns a descriptor or a negated errno, as the next function does. */
static int open_at_this_level(const struct negotiator *negotiator, struct event *event,
			      int group_fd)
{
	for (;;) {
		int fd = trial_open(&event->attr, negotiator_scope(negotiator, event), group_fd);
		int errnum = errno;
		if (fd >= 0)
			return fd;
		if (errnum == EACCES && ask_for_less_privilege(event))
			continue;
		if (errnum == EINVAL && drop_unknown_features(&event->attr))
			continue;
		if (errnum == ENOENT && take_code_from_sysfs(event))
			continue;
		if (errnum == EINVAL || errnum == EOPNOTSUPP)
			fd = open_variant(negotiator, event, group_fd);
		return fd >= 0 ? fd : -errnum;
	}
}

static bool is_virtual_core_event(const struct negotiator *negotiator, const struct event *event)
{
	return *negotiator->cpu.hypervisor && event_is_on_core_pmu(event);
}

static int open_at_highest_level(struct negotiator *negotiator, struct event *event, int group_fd)
{
	struct perf_attr *attr = &event->attr;
	/* The kernel's own events accept any level and ignore it. */
	if (event->precise_max)
		attr->precise_ip = attr->type == PERF_TYPE_SOFTWARE ? 0 : 3;
	for (;; attr->precise_ip--) {
		int fd = open_at_this_level(negotiator, event, group_fd);
		if (fd >= 0 && attr->precise_ip && is_virtual_core_event(negotiator, event) &&
		    liveness_never_samples_precisely(&negotiator->liveness, event)) {
			close(fd);
			continue;
		}
		if (attr->precise_ip == 0 || (fd != -EOPNOTSUPP && fd != -EINVAL && fd != -ENOENT))
			return fd;
	}
}

static const char *precision_cause(const struct negotiator *negotiator)
{
	if (negotiator->liveness.precise_samples == SIGN_MISSING)
		return "\nin this virtual machine precise events open, but never deliver a sample";
	if (negotiator->cpu.vendor != CPU_VENDOR_AMD)
		return "";
	if (!pmu_set_find(&negotiator->list->pmus, "ibs_op"))
		return "\non AMD, precise events need IBS, which this machine lacks";
	return "\nAMD's IBS gives levels 1 and 2, for cycles, r76 and rc1 alone; older kernels "
	       "also need -a and no modifier u or k";
}

static struct error *report_precision(struct negotiator *negotiator, struct event *event,
				      unsigned int asked)
{
	unsigned int level = event->attr.precise_ip;
	if (event->precise_max || level >= asked)
		return NULL;
	const char *cause = precision_cause(negotiator);
	if (negotiator->options->strict)
		return error_new(
			"cannot record %s: the PMU %s samples it, but not at precise level "
			"%u%s\nthe highest that works is %u: ask for that, or leave out "
			"--strict",
			event->name, event->pmu_name, asked, cause, level);
	TRY(event_list_notice(
		negotiator->list, EVENT_NOTICE_SUBSTITUTION, event,
		"%s is lowered to precise level %u: the PMU %s samples it, but not at "
		"precise level %u%s",
		event->name, level, event->pmu_name, asked, cause));
	return event_rename(negotiator->list, event);
}

static struct error *report_user_only(struct negotiator *negotiator, struct event *event)
{
	const struct perf_attr *attr = &event->attr;
	if (!event->forced_user_only || attr_is_dummy(attr))
		return NULL;
	TRY(event_rename(negotiator->list, event));
	return event_list_notice(
		negotiator->list, EVENT_NOTICE_PLAIN, event,
		"measuring user mode only, as kernel.perf_event_paranoid is %" PRId64
		"\nto see the kernel too, use sudo or: " PARANOID_COMMAND(1),
		machine_setting("perf_event_paranoid"));
}

static struct error *report_never_in_user_mode(struct negotiator *negotiator,
					       const struct event *event)
{
	if (negotiator->options->mode != NEGOTIATE_SAMPLING || !attr_is_blind(&event->attr))
		return NULL;
	return event_list_notice(negotiator->list, EVENT_NOTICE_SUBSTITUTION, event,
				 "%s will have no samples: it happens only in the kernel",
				 event->name);
}

static struct error *report_both_threads(struct negotiator *negotiator, const struct event *event)
{
	if (negotiator->options->mode != NEGOTIATE_COUNTING || negotiator->options->scope.pid < 0 ||
	    !event_counts_both_threads(event))
		return NULL;
	return event_list_notice(
		negotiator->list, EVENT_NOTICE_PLAIN, event,
		"%s counts both threads of a core, so it and its metrics are right "
		"only for whole cores\nuse -a --per-core",
		event->typed);
}

/* IBS ignores a period's low bits, and samples must be weighted by what it uses. */
static struct error *round_ibs_period(struct negotiator *negotiator, struct event *event)
{
	struct perf_attr *attr = &event->attr;
	if (!ibs_pmu(negotiator, event) || attr->freq || attr->sample_period % IBS_PERIOD_STEP == 0)
		return NULL;
	attr->sample_period = MAX(attr->sample_period / IBS_PERIOD_STEP, 1) * IBS_PERIOD_STEP;
	return event_list_notice(negotiator->list, EVENT_NOTICE_PLAIN, event,
				 "the period of %s is %" PRIu64 ", as IBS needs a multiple of %d",
				 event->name, attr->sample_period, IBS_PERIOD_STEP);
}

bool fallback_counts_nothing(struct negotiator *negotiator, const struct event *event)
{
	return negotiator->options->mode == NEGOTIATE_COUNTING &&
	       is_virtual_core_event(negotiator, event) &&
	       liveness_never_counts(&negotiator->liveness, event);
}

struct error *fallback_open(struct negotiator *negotiator, struct event *event, int group_fd,
			    int *ret)
{
	unsigned int asked_level = event->attr.precise_ip;
	int result = open_at_highest_level(negotiator, event, group_fd);
	AUTO_CLOSE int fd = MAX(result, -1);

	bool substituted;
	TRY(cycles_substitute(negotiator, event, MAX(-result, 0), &substituted));
	if (substituted) {
		close_at(&fd);
		TRY(limit_rate(negotiator, event));
		return fallback_open(negotiator, event, group_fd, ret);
	}
	if (result >= 0) {
		TRY(report_precision(negotiator, event, asked_level));
		TRY(report_user_only(negotiator, event));
		TRY(report_never_in_user_mode(negotiator, event));
		TRY(report_both_threads(negotiator, event));
		TRY(round_ibs_period(negotiator, event));
	}
	*ret = result < 0 ? result : take_fd(&fd);
	return NULL;
}
