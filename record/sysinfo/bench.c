#include "record/sysinfo/bench.h"

#include <inttypes.h>
#include <link.h>
#include <sys/ioctl.h>

#include "common/base/arch.h"
#include "record/names/tracepoint.h"
#include "record/opening/refusal.h"

/* A PMU that refuses this many of its events will refuse the rest. */
#define CANDIDATE_LIMIT 8
#define PROBE_PERIOD 1

/* What breakpoints, uprobes, kprobes and tracepoints are set on. */
static __attribute__((noinline)) void probed_function(void)
{
	volatile pid_t parent = getppid();
	(void)parent;
}

static int read_load_bias(struct dl_phdr_info *program, UNUSED size_t size, void *ret)
{
	*(uintptr_t *)ret = program->dlpi_addr;
	return 1;
}

static bool is_named(const struct pmu *pmu, const char *name)
{
	return strcmp(pmu->name, name) == 0;
}

/* The spelling of an event that probed_function() causes, or NULL if the PMU has none. */
static const char *spell_probe(const struct pmu *pmu, struct arena *storage)
{
	uintptr_t address = (uintptr_t)probed_function, load_bias = 0;
	dl_iterate_phdr(read_load_bias, &load_bias);
	if (is_named(pmu, "breakpoint"))
		return arena_printf(storage, "mem:%#" PRIxPTR ":x", address);
	if (is_named(pmu, "uprobe"))
		return arena_printf(storage, "uprobe:/proc/self/exe:%#" PRIxPTR,
				    address - load_bias);
	if (is_named(pmu, "kprobe")) {
		const char *function =
			host_is(ARCH_ARM64) ? "__arm64_sys_getppid" : "__x64_sys_getppid";
		return arena_printf(storage, "kprobe/config1=%#" PRIxPTR ",name=%s/",
				    (uintptr_t)function, function);
	}
	return is_named(pmu, "tracepoint") ? "raw_syscalls:sys_enter" : NULL;
}

static struct error *list_candidates(struct bench *bench, string_vector *ret)
{
	struct pmu *pmu = bench->pmu;
	struct arena *storage = &bench->events->storage;
	const char *probe = spell_probe(pmu, storage);
	bench->causes_event = probe || pmu->is_core || is_named(pmu, "software");
	if (probe) {
		bench->work = probed_function;
		bench->period = PROBE_PERIOD;
		TRY_ALLOC(vector_push(ret, probe));
		return NULL;
	}
	if (pmu->is_core || is_named(pmu, "software"))
		TRY_ALLOC(vector_push(ret, pmu->is_core ? "cycles" : "cpu-clock"));
	TRY(pmu_load_event_names(pmu));
	for (size_t i = 0; i <= MIN(pmu->event_names.count, CANDIDATE_LIMIT); i++) {
		bool named = i < MIN(pmu->event_names.count, CANDIDATE_LIMIT);
		const char *spelling = arena_printf(storage, "%s/%s/", pmu->name,
						    named ? pmu->event_names.items[i] : "");
		TRY_ALLOC(spelling && vector_push(ret, spelling));
	}
	return NULL;
}

int bench_watch(const struct bench *bench, int errnum)
{
	if (errnum == EMFILE || errnum == ENFILE)
		error_keep_shortage(&bench->events->pmus.shortage,
				    error_with_code(errnum, "cannot try the PMU %s: %s",
						    bench->pmu->name, strerror(errnum)));
	return errnum;
}

/* Tries the scopes and exclusions that drivers and permissions call for, plainest first. */
static struct answer try_event(struct bench *bench, const struct event *event)
{
	struct answer answer = ANSWER_NO;
	/*
	 * IBS opens only with a period, and tells user mode from the kernel only with its filter.
	 */
	const struct pmu_format *filter = pmu_find_format(bench->pmu, "swfilt");
	for (unsigned int variant = 0; variant < 16; variant++) {
		bool whole_cpu = variant & 4;
		if (bench->pmu->system_wide && !whole_cpu)
			continue;
		bench->attr = event->attr;
		bench->attr.exclude_kernel = !!(variant & 1);
		bench->attr.exclude_guest = !!(variant & 2);
		bench->attr.sample_period = variant & 8 ? bench->period : 0;
		if (filter)
			pmu_format_set(filter, 1, &bench->attr);
		bench->scope = whole_cpu ? bench->whole_cpu : SCOPE_SELF;
		int errnum = bench_watch(bench, trial_errno(&bench->attr, bench->scope, -1));
		if (errnum == 0)
			return ANSWER_YES;
		if (answer.support == SUPPORT_NO)
			answer = answer_from_errno(errnum);
	}
	return answer;
}

static struct answer try_spelling(struct bench *bench, const char *spelling)
{
	struct event_list *list = bench->events;
	size_t first = list->events.count;
	if (error_keep_shortage(&list->pmus.shortage, event_list_parse(list, spelling)))
		return bench->causes_event ? ANSWER_UNTESTED("no event to try was found")
					   : ANSWER_NO;
	struct answer answer = ANSWER_NO;
	for (size_t i = first; i < list->events.count; i++) {
		if (list->events.items[i]->pmu == bench->pmu) {
			bench->event_name = list->events.items[i]->name;
			answer = try_event(bench, list->events.items[i]);
		}
	}
	list->events.count = first;
	return answer;
}

static void bind_to_cpu(struct bench *bench)
{
	struct cpu_list cpus = bench->pmu->cpus;
	int cpu = cpus.count ? (int)cpus.items[0] : MAX(sched_getcpu(), 0);
	if (sched_getaffinity(0, sizeof(bench->former_affinity), &bench->former_affinity) == 0) {
		for (size_t i = cpus.count; i-- > 0;) {
			if (CPU_ISSET(cpus.items[i], &bench->former_affinity))
				cpu = (int)cpus.items[i];
		}
		cpu_set_t only;
		CPU_ZERO(&only);
		CPU_SET(cpu, &only);
		bench->bound = sched_setaffinity(0, sizeof(only), &only) == 0;
	}
	bench->whole_cpu = (struct event_scope){ .pid = -1, .cpu = cpu };
}

static struct answer check_tracefs(struct bench *bench)
{
	const char *folder;
	struct error *err = tracefs_find(&bench->events->storage, &folder);
	bool is_forbidden = err && err->errnum == EACCES;
	if (!error_keep_shortage(&bench->events->pmus.shortage, err))
		return ANSWER_NO;
	return ANSWER_UNTESTED(is_forbidden ? "tracefs is not readable" : "tracefs is not mounted");
}

static struct answer try_aux(const struct bench *bench)
{
	const struct pmu *pmu = bench->pmu;
	if (pmu->is_core || pmu->system_wide || pmu->type < PERF_TYPE_MAX || bench->slow ||
	    is_named(pmu, "msr"))
		return ANSWER_NO;
	if (bench->opens.support != SUPPORT_YES)
		return bench->opens;
	return answer_from_errno(bench_watch(bench, trial_map_aux(&bench->attr, bench->scope)));
}

struct error *bench_init(struct bench *bench, struct event_list *events, struct pmu *pmu)
{
	*bench = (struct bench){
		.events = events,
		.pmu = pmu,
		.slow = is_named(pmu, "uprobe") || is_named(pmu, "kprobe"),
		.work = trial_spin,
		.period = TRIAL_PERIOD,
		.anchor_fd = -1,
	};
	bind_to_cpu(bench);
	bool tracepoint = is_named(pmu, "tracepoint");
	bench->opens = tracepoint ? check_tracefs(bench) : ANSWER_NO;
	AUTO_VECTOR string_vector candidates = { 0 };
	if (bench->opens.support == SUPPORT_NO)
		TRY(list_candidates(bench, &candidates));
	vector_for_each(spelling, &candidates) {
		struct answer answer = try_spelling(bench, *spelling);
		if (answer.support != SUPPORT_NO)
			bench->opens = answer;
		if (answer.support == SUPPORT_YES)
			break;
		/* Whatever a later candidate counts, spinning need not cause it. */
		bench->causes_event = false;
	}
	bench->aux = try_aux(bench);
	if (tracepoint && bench->opens.support == SUPPORT_YES)
		bench->anchor_fd = trial_open(&bench->attr, bench->scope, -1);
	return NULL;
}

void bench_deinit(struct bench *bench)
{
	close_at(&bench->anchor_fd);
	if (bench->bound)
		sched_setaffinity(0, sizeof(bench->former_affinity), &bench->former_affinity);
}

struct perf_attr bench_sampler(const struct bench *bench)
{
	struct perf_attr attr = bench->attr;
	attr.sample_period = bench->period;
	return attr;
}

struct perf_attr bench_precise_sampler(const struct bench *bench, unsigned int level)
{
	struct perf_attr attr = bench_sampler(bench);
	attr.precise_ip = level;
	struct pmu *ibs = pmu_set_find(bench->pmu->set, "ibs_op");
	const struct pmu_format *filter = ibs ? pmu_find_format(ibs, "swfilt") : NULL;
	if (filter && level && bench->pmu->is_core && attr.exclude_kernel)
		pmu_format_set(filter, 1, &attr);
	return attr;
}

struct answer bench_opens(const struct bench *bench, const struct perf_attr *attr)
{
	return answer_from_errno(bench_watch(bench, trial_errno(attr, bench->scope, -1)));
}

static int run_open_group(const struct bench *bench, int fd, struct group_trial *trial)
{
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP) < 0)
		return errno;
	bench->work();
	/* A pinned event that found no counter reads as an empty file. */
	uint64_t reading[2 + GROUP_SIZE_LIMIT] = { 0 };
	if (read(fd, reading, sizeof(reading)) < 0)
		return errno;
	trial->value = reading[2];
	return reading[1] ? 0 : EBUSY;
}

static int try_group(const struct bench *bench, struct group_trial *trial, bool run)
{
	/* A reading is then the number of events, the running time, and the values. */
	struct perf_attr leader = *trial->leader;
	leader.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_RUNNING;
	trial->opened = 0;
	AUTO_CLOSE int fd = run ? trial_open_to_run(&leader, bench->scope)
				: trial_open(&leader, bench->scope, -1);
	int errnum = fd < 0 ? errno : 0;
	int members[GROUP_SIZE_LIMIT];
	while (!errnum && trial->opened < trial->member_count) {
		members[trial->opened] = trial_open(trial->member, bench->scope, fd);
		if (members[trial->opened] < 0)
			errnum = errno;
		else
			trial->opened++;
	}
	if (!errnum && run)
		errnum = run_open_group(bench, fd, trial);
	for (size_t i = 0; i < trial->opened; i++)
		close(members[i]);
	return bench_watch(bench, errnum);
}

int bench_open_group(const struct bench *bench, struct group_trial *trial)
{
	return try_group(bench, trial, false);
}

int bench_run_group(const struct bench *bench, struct group_trial *trial)
{
	return try_group(bench, trial, bench->aux.support != SUPPORT_YES);
}
