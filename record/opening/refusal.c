#include "record/opening/refusal.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "common/base/arch.h"
#include "record/opening/feature.h"
#include "record/pmu/generic.h"
#include "record/pmu/machine.h"

struct missing_pmu missing_pmu_explain(void)
{
	struct cpu_identity cpu;
	cpu_identity_read(&cpu);
	struct missing_pmu result = {
		.cause = "this machine has no core PMU that the kernel can use",
		.remedy = "in a virtual machine, enable its virtual PMU; otherwise "
			  "'sudo dmesg | grep -i -e pmu -e perf' shows why",
	};
	if (*cpu.hypervisor) {
		snprintf(result.cause, sizeof(result.cause),
			 "this virtual machine (%s) has no core PMU", cpu.hypervisor);
		result.remedy = "for hardware events, enable its virtual PMU (QEMU: -cpu host) or "
				"use bare metal";
	}
	return result;
}

static struct error *paranoid_error(int errnum, const struct privileges *privileges,
				    const char *what, const char *command)
{
	return error_with_code(errnum,
			       "kernel.perf_event_paranoid is %" PRId64
			       ", which keeps this user from %s\nuse sudo, or allow it with: %s",
			       privileges->paranoid, what, command);
}

static struct error *security_policy_error(int errnum)
{
	return error_with_code(
		errnum,
		"%s, although kernel.perf_event_paranoid allows it\n"
		"SELinux, AppArmor or kernel lockdown may forbid it: see 'sudo dmesg' "
		"and /sys/kernel/security/lockdown",
		strerror(errnum));
}

static struct error *explain_no_events_at_all(int errnum)
{
	struct privileges privileges;
	privileges_read(&privileges);
	if (privileges.seccomp && errnum != EACCES)
		return error_with_code(
			errnum, "a seccomp filter blocks perf_event_open, as most containers do\n"
				"start the container with: docker run --cap-add PERFMON "
				"(before Linux 5.8, --cap-add SYS_ADMIN)");
	if (errnum == ENOSYS || privileges.paranoid == SETTING_UNKNOWN)
		return error_with_code(errnum,
				       "this kernel offers no perf events (%s)\nit needs "
				       "CONFIG_PERF_EVENTS; gVisor, WSL 1 and qemu-user lack them",
				       strerror(errnum));
	if (!is_permission_errno(errnum))
		return error_with_code(errnum, "perf_event_open fails: %s", strerror(errnum));
	if (!privileges_allow(&privileges, 2))
		return paranoid_error(errnum, &privileges, "all profiling", PARANOID_COMMAND(2));
	return security_policy_error(errnum);
}

static struct error *explain_descriptor_limit(int errnum)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	return error_with_code(
		errnum,
		"the limit of %ju open files is reached: each event takes one for "
		"each CPU and thread\nuse fewer, or raise the limit with: sudo prlimit "
		"--pid $$ --nofile=1048576",
		(uintmax_t)limit.rlim_cur);
}

static struct error *explain_scope(struct event_scope scope, int errnum)
{
	struct privileges privileges;
	privileges_read(&privileges);
	bool whole_cpu = scope.pid < 0 || scope.cgroup;
	if (errnum == ESRCH)
		return error_with_code(errnum, "there is no process or thread %d", scope.pid);
	if (errnum == ENODEV || (errnum == EINVAL && scope.cpu >= 0))
		return error_with_code(errnum, "CPU %d is offline or does not exist", scope.cpu);
	if (scope.cgroup && (errnum == EBADF || errnum == ENOENT))
		return error_with_code(
			errnum, "the folder is not a cgroup with the perf_event controller\nin a "
				"newly mounted hierarchy, enable any controller in its parent "
				"first: echo +pids >cgroup.subtree_control");
	if (!is_permission_errno(errnum))
		return error_with_code(errnum, "perf_event_open fails: %s", strerror(errnum));
	if (whole_cpu && !privileges_allow(&privileges, 0))
		return paranoid_error(errnum, &privileges, "measuring whole CPUs",
				      PARANOID_COMMAND(0));
	if (!whole_cpu && scope.pid > 0)
		return error_with_code(errnum,
				       "this user may not inspect process %d: it is another "
				       "user's, or has changed its credentials\nuse sudo",
				       scope.pid);
	return security_policy_error(errnum);
}

struct error *scope_check(struct event_scope scope)
{
	const struct perf_attr plain = trial_plain_attr();
	int errnum = trial_errno(&plain, scope, -1);
	if (errnum == 0)
		return NULL;
	if (errnum == EMFILE)
		return explain_descriptor_limit(errnum);
	int own_errnum = trial_errno(&plain, SCOPE_SELF, -1);
	return own_errnum ? explain_no_events_at_all(own_errnum) : explain_scope(scope, errnum);
}

static struct error *explain_permission(const struct event *event, int errnum)
{
	const struct perf_attr *attr = &event->attr;
	struct privileges privileges;
	privileges_read(&privileges);
	if (event->probe_path && !privileges.cap_sys_admin)
		return error_with_code(errnum, "uprobes need CAP_SYS_ADMIN\nuse sudo");
	bool tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
	if (tracepoint && attr->sample_type & PERF_SAMPLE_RAW && !privileges_allow(&privileges, -1))
		return paranoid_error(errnum, &privileges, "reading tracepoints' fields",
				      PARANOID_COMMAND(-1));
	if (event_counts_both_threads(event) && !privileges_allow(&privileges, 0))
		return paranoid_error(errnum, &privileges,
				      "counting both threads of a core (any=1)",
				      PARANOID_COMMAND(0));
	if (privileges_allow(&privileges, 1))
		return security_policy_error(errnum);
	if (attr->exclude_kernel)
		return paranoid_error(errnum, &privileges,
				      "seeing physical addresses and the kernel's branches",
				      PARANOID_COMMAND(1));
	struct error *err =
		paranoid_error(errnum, &privileges, "measuring the kernel", PARANOID_COMMAND(1));
	return event->has_privilege_modifier
		       ? error_advise(err, "user mode alone (the modifier u) needs no privilege")
		       : err;
}

static struct error *explain_unknown_event(const struct event *event, int errnum)
{
	const struct perf_attr *attr = &event->attr;
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return error_with_code(
			errnum,
			"the CPU cannot set this breakpoint\nthe length is 1, 2, 4 or "
			"8 and the address a multiple of it%s",
			host_is(ARCH_X86_64) ? "; x86 watches w or rw, not r alone" : "");
	if (!event->pmu && (attr_is_generic_hardware(attr) || attr->type == PERF_TYPE_RAW)) {
		struct missing_pmu missing = missing_pmu_explain();
		return error_with_code(errnum, "%s\n%s\n'pmrec list' shows the events that it has",
				       missing.cause, missing.remedy);
	}
	struct privileges privileges;
	privileges_read(&privileges);
	/* The kernel's refusal to look at the kernel hides whether the PMU would have agreed. */
	if (event->forced_user_only && errnum == EINVAL && event->pmu && !event->pmu->is_core)
		return error_advise(paranoid_error(EACCES, &privileges, "measuring the kernel",
						   PARANOID_COMMAND(1)),
				    "%s refuses to measure user mode alone", event->pmu_name);
	return error_with_code(errnum,
			       "the PMU %s does not have this event (%s)\n"
			       "'pmrec list %s' shows its events",
			       event->pmu_name, strerror(errnum), event->pmu_name);
}

static struct error *explain_fault(const struct event *event, struct event_scope scope, int errnum)
{
	const char *pmu = event->pmu_name;
	const struct perf_attr *leader = event_is_leader(event) ? NULL : &event->leader->attr;
	struct fault fault = { .kind = FAULT_EVENT };
	/* A uprobe's config words are its address, so there is nothing to take away. */
	if (!event->probe_path)
		fault = attr_find_fault(&event->attr, leader, scope);
	switch (fault.kind) {
	case FAULT_EVENT:
		if (event->probe_path)
			break;
		return explain_unknown_event(event, errnum);
	case FAULT_EXCLUSIONS:
		return error_with_code(errnum,
				       "the PMU %s cannot tell user mode from the kernel\n"
				       "leave out the modifiers u, k and h",
				       pmu);
	case FAULT_COUNTING:
		return error_with_code(errnum,
				       "the PMU %s samples this event, but cannot count it\n"
				       "use pmrec record",
				       pmu);
	case FAULT_SAMPLING:
		return error_with_code(errnum,
				       "the PMU %s counts this event, but cannot sample it\n"
				       "use pmrec stat",
				       pmu);
	case FAULT_PRECISION:
		return error_with_code(errnum,
				       "the PMU %s samples, but not at precise level %u\n"
				       "the highest that works is %u, which the modifier P finds",
				       pmu, event->attr.precise_ip, fault.precise_level);
	case FAULT_FEATURE:
		return error_with_code(errnum,
				       "the PMU %s %s, but not with %s\n"
				       "'pmrec sysinfo %s' shows what it can do",
				       pmu, event->attr.sample_period ? "samples" : "counts",
				       fault.feature->phrase, pmu);
	case FAULT_GROUP:
		return error_with_code(
			errnum,
			"it opens alone, but does not fit in the group of %s: there are "
			"too few counters, or the PMUs differ\nsplit the group, or add "
			"the modifier W to have that done",
			event->leader->name);
	case FAULT_UNKNOWN:
		break;
	}
	return error_with_code(errnum, "the kernel refuses it: %s", strerror(errnum));
}

static struct error *explain(const struct event *event, struct event_scope scope, int errnum)
{
	if (errnum == EMFILE)
		return explain_descriptor_limit(errnum);
	TRY(scope_check(scope));
	switch (errnum) {
	case EACCES:
	case EPERM:
		return explain_permission(event, errnum);
	case EBUSY:
		return error_with_code(
			errnum,
			"the PMU %s is in exclusive use, by another event or profiler\n"
			"this lists the processes that hold events: sudo find /proc/*/fd "
			"-lname '*perf_event*'",
			event->pmu_name);
	case ENOSPC:
		return error_with_code(errnum, "the CPU's breakpoint registers are all taken\n"
					       "most CPUs have four, which debuggers use too");
	case ENODATA:
		return error_with_code(
			errnum, "on this CPU it must be in a group that mem-loads-aux leads");
	case EOVERFLOW:
		return error_with_code(errnum,
				       "call chains this deep are above the kernel's limit\n"
				       "raise it with: sudo sysctl kernel.perf_event_max_stack=%u",
				       event->attr.sample_max_stack);
	case ENOMEM:
	case ENFILE:
		return error_with_code(errnum, "%s", strerror(errnum));
	default:
		return explain_fault(event, scope, errnum);
	}
}

struct error *event_explain_refusal(const struct event *event, struct event_scope scope, int errnum)
{
	return error_wrap(explain(event, scope, errnum), "cannot open %s", event->name);
}
