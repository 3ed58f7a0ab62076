/*
 * The events that a user asked for. One grammar turns text into a list of kernel attrs, for
 * record, stat and the region library alike; docs/events.md describes it. One spelling can give
 * several events: one for each core type, uncore instance or matching tracepoint. Parsing reads
 * sysfs and opens nothing; negotiate.h finds out what the kernel accepts.
 *
 * Everything here but event_list_parse() needs libc only.
 */
#pragma once

#include "common/base/perf_abi.h"
#include "record/pmu/pmu.h"

/* The most events in a list, however they are spelled. */
#define EVENT_LIST_LIMIT 8192

enum event_rate {
	/* The spelling gives no rate, so the command's applies. */
	EVENT_RATE_DEFAULT,
	/* The spelling has set attr.freq and attr.sample_period, which must be left alone. */
	EVENT_RATE_OWN,
};

/* The times that perf names as events, though no counter gives them. */
enum event_timer {
	TIMER_NONE,
	TIMER_DURATION,
	TIMER_USER,
	TIMER_SYSTEM,
};

/* What the recorder has added an event for, if its samples only tell about waits. */
enum wait_role {
	WAIT_ROLE_NONE,
	/* The stack where a thread blocks. */
	WAIT_ROLE_STACKS,
	/*
	 * What the BPF program reports of waits and wake-ups, without and with the waker's stack.
	 */
	WAIT_ROLE_REPORTS,
	WAIT_ROLE_WAKER_STACKS,
};

/*
 * A program that is yet to be loaded at an address of the kernel's choice. Zeroed if there is none.
 */
struct movable_program {
	uint64_t entry_vaddr;
	bool is_64_bit;
};

/* Strings are never NULL unless it says so, and last as long as the list. */
struct event {
	/* As typed, or the value of its name= term. Shared by all the events of one spelling. */
	const char *typed;
	/* For display: tells one spelling's events apart, and follows what negotiating changes. */
	const char *name;
	/* `name` without modifiers, or NULL if the user chose the name. */
	const char *stem;
	/* Counts spellings from 0. Events with the same number measure parts of one total. */
	uint32_t spelling;
	const char *pmu_name;
	/* NULL where sysfs lacks the PMU, as for `cycles` in most virtual machines. */
	struct pmu *pmu;

	/* What to open. The parser sets what the spelling says, and the command adds the rest. */
	struct perf_attr attr;
	/* `attr` as it was before negotiating. */
	struct perf_attr requested;
	/* The bits of attr.config that terms have set, and that no later default may change. */
	uint64_t config_from_terms;
	enum event_rate rate;
	/* The event itself unless it is a member. Members follow their leader in the list. */
	struct event *leader;

	/* The modifiers that no attr field holds: P, S and W, and whether u, k or h was given. */
	bool precise_max;
	bool sample_read;
	bool weak_group;
	bool has_privilege_modifier;
	bool has_guest_modifier;
	/* The ratio-to-prev term, or 0. */
	double ratio_to_previous;

	/* The only CPUs to open it on, rising, and the same for a whole group. Empty means any. */
	struct cpu_list cpus;
	/*
	 * It counts for a package or the like: open it with pid -1 on `cpus`, whatever the target.
	 */
	bool system_wide;
	/* Its PMU writes to an AUX buffer. Certain only after event_list_probe_aux(). */
	bool has_aux;

	/* A count times `scale` is in `unit`, which may be empty. */
	double scale;
	const char *unit;
	/* Count it once for each package. */
	bool per_package;
	/* A reading is a level, not a running total. */
	bool snapshot;

	/* A timer is opened as the dummy event, so it has a place wherever events are counted. */
	enum event_timer timer;

	/* A tracepoint's format file and its system, such as "sched". NULL for other events. */
	const char *tracepoint_format;
	const char *tracepoint_system;
	/* A uprobe's file, whose address attr.config1 holds. NULL for other events. */
	const char *probe_path;
	/* What a breakpoint names in place of an address, or NULL: see target/breakpoints.h. */
	const char *breakpoint_symbol;
	struct movable_program breakpoint_program;

	/* Negotiating added it, as the leader that another event needs. It counts and never
	 * samples.
	 */
	bool helper;
	enum wait_role wait_role;
	/* The recorder has added it, and takes a snapshot at each of its samples. */
	bool is_trigger;
	/* Negotiating put another event in the place of the one that was asked for. */
	bool substituted;
	/* Negotiating had to exclude the kernel, which the spelling did not ask for. */
	bool forced_user_only;
	/*
	 * Why it cannot be counted, or NULL. Such an event is in no group and must not be opened.
	 */
	const char *unsupported;
};

enum event_notice_kind {
	/* Worth saying, but what is measured is what was asked for. */
	EVENT_NOTICE_PLAIN,
	/* Something else is measured: keep this in the trace, to head every report. */
	EVENT_NOTICE_SUBSTITUTION,
	/* The substitution of a timer for cycles. */
	EVENT_NOTICE_STAND_IN,
};

struct event_notice {
	enum event_notice_kind kind;
	const struct event *event;
	/* Worded as an error is: it names the event, and further lines hold advice. */
	const char *text;
};

struct lookup;
struct suggestion;

/* Adds the names that take more than libc to a list: see resolver.h. */
struct event_resolver {
	/* A PMU's event by a name that sysfs lacks. Leaves ret->name NULL if there is none. */
	struct error *(*find_alias)(struct event_resolver *resolver, struct pmu *pmu,
				    const char *name, struct pmu_alias *ret);
	/* Adds the events of a spelling that the core cannot place, or none if it is unknown. */
	struct error *(*add_events)(struct event_resolver *resolver, const struct lookup *lookup);
	/* Offers its names as corrections, and may add advice to the error, which it returns. */
	struct error *(*advise)(struct event_resolver *resolver, struct suggestion *suggestion,
				struct error *err);
	void (*destroy)(struct event_resolver *resolver);
};

/* A zeroed list is empty. Events never move. */
struct event_list {
	VECTOR(struct event *) events;
	VECTOR(struct event_notice) notices;
	uint32_t spelling_count;
	/* Its owner has a target, in which it looks up the symbols that breakpoints name. */
	bool takes_symbols;
	struct pmu_set pmus;
	/* Looks up the names that the core of the grammar does not know. May be NULL. */
	struct event_resolver *resolver;
	/* Names such as duration_time are accepted, since the list's owner works them out. */
	bool takes_timers;
	struct arena storage;
};

void event_list_deinit(struct event_list *list);
#define AUTO_EVENT_LIST AUTO(event_list_deinit)

/*
 * Appends the events of a text such as "r003c:upp,{cycles,instructions}:S". A mistake in it is a
 * usage error, with errnum ENOENT if this machine merely lacks the name. After an error the list
 * holds the same events as before.
 */
MUST_CHECK struct error *event_list_parse(struct event_list *list, const char *text);
/* The same without vendor names, tracepoints and uprobes, unless the list has a resolver. */
MUST_CHECK struct error *event_list_parse_core(struct event_list *list, const char *text);

/* Appends a zeroed event that leads itself, with a scale of 1. `name` is copied. */
MUST_CHECK struct error *event_list_add(struct event_list *list, const char *name,
					struct event **ret);

/* How many events the group that starts at `index` has, its leader included. */
size_t event_list_group_size(const struct event_list *list, size_t index);

/* Rebuilds the display name from the stem and the attr, unless the user chose it. */
MUST_CHECK struct error *event_rename(struct event_list *list, struct event *event);

/* Gives a ratio-to-prev event or its predecessor the period that follows from the other's. */
MUST_CHECK struct error *event_apply_ratio(struct event *previous, struct event *event);

/* Adds a notice, unless the list has one with the same text. */
MUST_CHECK PRINTF_LIKE(4) struct error *event_list_notice(struct event_list *list,
							  enum event_notice_kind kind,
							  const struct event *event,
							  const char *format, ...);

/*
 * Appends a spelling from which event_list_parse_core() makes exactly one event, with the same
 * `typed`, type, config words, exclusions and precise level. It holds no white space or control
 * character. Join several with commas and braces as usual.
 */
void event_spell_encoded(const struct event *event, struct buffer *out);

/* Also if this machine has none. */
bool event_is_on_core_pmu(const struct event *event);

/* Intel's any=1: it counts for the core's other hardware thread too. */
bool event_counts_both_threads(const struct event *event);

/*
 * Whether its spelling leaves out one of a hybrid CPU's core types, as parsed or once negotiated.
 */
bool event_misses_core_type(const struct event_list *list, const struct event *event);

static inline bool event_is_leader(const struct event *event)
{
	return event->leader == event;
}

static inline bool event_allows_cpu(const struct event *event, uint32_t cpu)
{
	return event->cpus.count == 0 || cpu_list_has(event->cpus, cpu);
}
