#include "record/waits/wakeups.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "config.h"
#include "record/bpf/module.h"
#include "record/pmu/machine.h"
#include "record/target/proc.h"
#include "record/waits/wakeups_maps.h"

struct wakeups {
	struct bpf_module *module;
};

static const uint8_t object[] = {
#if HAVE_BPF
#include "wakeups.bpf.inc"
#endif
	0
};

/* Pairs of tracepoints, NAME_entry and NAME_exit, and the programs enter_KIND and leave_KIND. */
static const struct bracket {
	char name[24];
	char kind[12];
	/* Only some architectures have it. */
	bool is_optional;
} brackets[] = {
	{ "hrtimer_expire", "timer", false },
	{ "softirq", "softirq", false },
	{ "irq_handler", "interrupt", false },
	{ "local_timer", "interrupt", true },
	{ "irq_work", "interrupt", true },
	{ "call_function", "interrupt", true },
	{ "call_function_single", "interrupt", true },
	{ "x86_platform_ipi", "interrupt", true },
	{ "ipi", "interrupt", true },
};

static struct error *attach_half(struct bpf_module *module, const struct bracket *bracket,
				 const char *verb, const char *suffix)
{
	char program[32], tracepoint[32];
	snprintf(program, sizeof(program), "%s_%s", verb, bracket->kind);
	snprintf(tracepoint, sizeof(tracepoint), "%s_%s", bracket->name, suffix);
	struct error *err = bpf_module_attach(module, program, tracepoint);
	if (!err || err->errnum != ENOENT || !bracket->is_optional)
		return err;
	error_destroy(err);
	return NULL;
}

static struct error *attach_programs(struct bpf_module *module)
{
	/* In this order, no CPU is seen to enter an interrupt without being seen to leave it. */
	for (size_t i = 0; i < ARRAY_SIZE(brackets); i++) {
		TRY(attach_half(module, &brackets[i], "leave", "exit"));
		TRY(attach_half(module, &brackets[i], "enter", "entry"));
	}
	/* A kernel without networking has no such tracepoint. */
	TRY_OPTIONAL(bpf_module_attach(module, "loop_packet_back", "netif_rx"));
	TRY(bpf_module_attach(module, "on_exit", NULL));
	return bpf_module_attach(module, "on_waking", NULL);
}

struct error *wakeups_create(struct wakeups **ret)
{
	AUTO_DESTROY(bpf_module) struct bpf_module *module = NULL;
	TRY(bpf_module_create(span_of(object, sizeof(object) - 1), &module));
	TRY(bpf_module_load(module));
	uint32_t key = 0;
	struct wakeup_settings settings = { .pid_namespace = proc_pid_namespace() };
	if (!bpf_module_put(module, "settings", &key, &settings))
		return error_from_errno("cannot set up the BPF program");
	TRY(attach_programs(module));
	TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	(*ret)->module = take_ptr(&module);
	return NULL;
}

void wakeups_destroy(struct wakeups *wakeups)
{
	if (wakeups)
		bpf_module_destroy(wakeups->module);
	free(wakeups);
}

/* A waker can be any task, on any CPU. */
static struct error *add_output_event(struct event_list *list, const char *name,
				      enum wait_role role, struct perf_attr attr)
{
	TRY(event_list_parse(list, "dummy"));
	struct event *event = *vector_last(&list->events);
	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.sample_type |= PERF_SAMPLE_RAW;
	attr.inherit = attr.enable_on_exec = 0;
	event->attr = event->requested = attr;
	event->typed = event->name = name;
	event->stem = NULL;
	event->wait_role = role;
	event->system_wide = true;
	return machine_online_cpus(&list->storage, &event->cpus);
}

struct error *wakeups_add_events(struct event_list *list, const struct event *wait_stacks)
{
	struct perf_attr attr = wait_stacks->attr;
	/* The kernel shortens a stack snapshot to fit, which leaves room for the report. */
	TRY(add_output_event(list, "waker-stacks", WAIT_ROLE_WAKER_STACKS, attr));
	attr.sample_type &=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr.sample_regs_user = attr.sample_stack_user = attr.sample_max_stack = 0;
	return add_output_event(list, "wake-ups", WAIT_ROLE_REPORTS, attr);
}

static struct error *connect_event(const struct wakeups *wakeups, const struct opened_event *opened)
{
	enum wait_role role = opened->event->wait_role;
	bool is_connected = true;
	if (role == WAIT_ROLE_STACKS)
		is_connected = ioctl(opened->fd, PERF_EVENT_IOC_SET_BPF,
				     bpf_module_program_fd(wakeups->module, "on_switch")) == 0;
	else if (role != WAIT_ROLE_NONE)
		is_connected = bpf_module_put(
			wakeups->module, role == WAIT_ROLE_REPORTS ? "reports" : "waker_stacks",
			&opened->scope.cpu, &opened->fd);
	return is_connected ? NULL
			    : error_from_errno("cannot connect %s to BPF", opened->event->name);
}

struct error *wakeups_connect(const struct wakeups *wakeups, const struct event_set *events)
{
	vector_for_each(opened, &events->opened)
		TRY(connect_event(wakeups, opened));
	return NULL;
}

void wakeups_continue_with(const struct wakeups *wakeups, int program_fd)
{
	if (program_fd >= 0)
		bpf_module_put(wakeups->module, "after_switch", &(uint32_t){ 0 }, &program_fd);
}

void wakeups_watch(const struct wakeups *wakeups, uint32_t tid, uint64_t since_ns)
{
	struct watched_thread thread = { .blocked_since_ns = since_ns, .has_stack = true };
	bpf_module_put(wakeups->module, "threads", &tid, &thread);
}
