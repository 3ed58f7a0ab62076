/* The machine's settings, and what they let this user do. */
#include <sys/resource.h>

#include "common/base/text.h"
#include "common/binary/elf/kallsyms.h"
#include "record/names/tracepoint.h"
#include "record/opening/negotiate.h"
#include "record/opening/refusal.h"
#include "record/opening/trial.h"
#include "record/sysinfo/survey.h"

/* A ring of this size on each CPU loses no stack snapshots. */
#define STACK_RING_SIZE (4 * MIB)

/* Consumes `obstacle`, which is NULL if the user can do it. */
static struct error *add_ability(struct survey *survey, const char *key, const char *description,
				 struct error *obstacle)
{
	if (error_is_shortage(obstacle))
		return obstacle;
	AUTO_DESTROY(error) struct error *owned = obstacle;
	struct ability ability = { key, description, owned ? ANSWER_NO : ANSWER_YES, NULL };
	if (owned)
		TRY_ALLOC(ability.remedy = arena_strdup(&survey->events.storage, owned->message));
	TRY_ALLOC(vector_push(&survey->machine.abilities, ability));
	return NULL;
}

/* Does what `pmrec record --strict` would, so that the two give the same answer. */
static struct error *try_recording(const char *spelling, struct event_scope scope)
{
	TRY(scope_check(scope));
	AUTO_EVENT_LIST struct event_list list = { 0 };
	TRY(event_list_parse_core(&list, spelling));
	vector_for_each(event, &list.events)
		(*event)->attr.sample_period = NS_PER_MS;
	const struct negotiate_options options = { NEGOTIATE_SAMPLING, true, scope };
	AUTO_DESTROY(error) struct error *err = event_list_negotiate(&list, &options);
	/* The event is not one that the user named, so only the cause is kept. */
	const char *cause = err && !error_is_shortage(err) ? strstr(err->message, ": ") : NULL;
	return cause ? error_new("%s", cause + 2) : take_ptr(&err);
}

static struct error *try_hardware_events(const struct pmu_set *pmus)
{
	if (pmus->core_count)
		return try_recording("cycles:u", SCOPE_SELF);
	struct missing_pmu missing = missing_pmu_explain();
	return error_new("%s\n%s", missing.cause, missing.remedy);
}

static struct error *try_kernel_names(void)
{
	AUTO_DESTROY(kallsyms) struct kallsyms *kallsyms = NULL;
	TRY(kallsyms_open(KALLSYMS_PATH, &kallsyms));
	uint64_t start;
	return kallsyms_text_start(kallsyms, &start);
}

static struct error *try_tracepoints(struct survey *survey)
{
	struct machine_survey *machine = &survey->machine;
	const char *folder;
	struct error *err = tracefs_find(&survey->events.storage, &folder);
	machine->tracefs = !err ? "readable" : err->errnum == EACCES ? "forbidden" : "not mounted";
	static const char closed[] = "their fields are closed to this user\nuse sudo, or allow it "
				     "with: " PARANOID_COMMAND(-1);
	if (!privileges_allow(&machine->privileges, -1))
		return err ? error_advise(err, "and %s", closed) : error_new("%s", closed);
	return err ? err : scope_check(SCOPE_SELF);
}

static struct error *check_uprobes(const struct survey *survey)
{
	if (!pmu_set_find(&survey->events.pmus, "uprobe"))
		return error_new("this kernel has no uprobe PMU\nit needs CONFIG_UPROBE_EVENTS");
	if (!survey->machine.privileges.cap_sys_admin)
		return error_new("they need CAP_SYS_ADMIN\nuse sudo");
	return scope_check(SCOPE_SELF);
}

static struct error *check_locked_memory(const struct machine_survey *machine)
{
	uint64_t cpus = machine->online_cpus.count;
	uint64_t needed = cpus * (STACK_RING_SIZE + (size_t)getpagesize());
	uint64_t granted = cpus * KIB * (uint64_t)MAX(machine->mlock_kb, 0);
	if (machine->privileges.cap_ipc_lock || machine->privileges.paranoid == -1 ||
	    needed <= granted || needed - granted <= machine->memlock_limit)
		return NULL;
	return error_new("this user may lock only %s, so rings are smaller\n"
			 "raise that with: sudo sysctl kernel.perf_event_mlock_kb=%zu",
			 text_of_size(granted + machine->memlock_limit).text,
			 2 * STACK_RING_SIZE / KIB);
}

static struct error *list_abilities(struct survey *survey)
{
	const struct machine_survey *machine = &survey->machine;
	const struct event_scope whole_cpu = { .pid = -1,
					       .cpu = (int)machine->online_cpus.items[0] };
	TRY(add_ability(survey, "own_programs", "profile and count your own programs",
			try_recording("cpu-clock:u", SCOPE_SELF)));
	TRY(add_ability(survey, "hardware_events", "sample hardware events",
			try_hardware_events(&survey->events.pmus)));
	TRY(add_ability(survey, "kernel", "see time spent in the kernel",
			try_recording("cpu-clock:k", SCOPE_SELF)));
	TRY(add_ability(survey, "kernel_names", "see the names of kernel functions",
			try_kernel_names()));
	TRY(add_ability(survey, "whole_cpus", "measure whole CPUs and cgroups (-a, -C, -G)",
			scope_check(whole_cpu)));
	TRY(add_ability(survey, "tracepoints", "record tracepoints", try_tracepoints(survey)));
	TRY(add_ability(survey, "uprobes", "set uprobes", check_uprobes(survey)));
	return add_ability(survey, "large_rings", "lock full-size rings for call stacks",
			   check_locked_memory(machine));
}

struct error *survey_machine(struct survey *survey)
{
	struct machine_survey *machine = &survey->machine;
	cpu_identity_read(&machine->cpu);
	TRY(machine_online_cpus(&survey->events.storage, &machine->online_cpus));
	if (uname(&machine->system) < 0)
		return error_from_errno("cannot read the kernel's version");
	privileges_read(&machine->privileges);
	/* Here it is a result, and not just a ground for advice. */
	TRY(machine_read_setting("perf_event_paranoid", &machine->privileges.paranoid));
	TRY(machine_read_setting("perf_event_max_sample_rate", &machine->max_sample_rate));
	TRY(machine_read_setting("perf_event_mlock_kb", &machine->mlock_kb));
	TRY(machine_read_setting("kptr_restrict", &machine->kptr_restrict));
	TRY(machine_read_setting("nmi_watchdog", &machine->nmi_watchdog));

	/* The recorder raises its own limit as far as the hard one. */
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_MEMLOCK, &limit);
	machine->memlock_limit = limit.rlim_max == RLIM_INFINITY ? UINT64_MAX : limit.rlim_max;

	const struct perf_attr plain = trial_plain_attr();
	int errnum = trial_errno(&plain, SCOPE_SELF, -1);
	machine->blocked_by_container =
		machine->privileges.seccomp && (errnum == EPERM || errnum == ENOSYS);
	return list_abilities(survey);
}

struct error *list_capabilities(const struct privileges *privileges, string_vector *ret)
{
	const struct {
		const char *name;
		bool held;
	} capabilities[] = {
		{ "CAP_PERFMON", privileges->cap_perfmon },
		{ "CAP_SYS_ADMIN", privileges->cap_sys_admin },
		{ "CAP_SYS_PTRACE", privileges->cap_sys_ptrace },
		{ "CAP_IPC_LOCK", privileges->cap_ipc_lock },
		{ "CAP_SYSLOG", privileges->cap_syslog },
	};
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		if (capabilities[i].held)
			TRY_ALLOC(vector_push(ret, capabilities[i].name));
	}
	return NULL;
}
