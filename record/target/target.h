/*
 * What is measured: a command with its children, running processes or threads, whole CPUs, or
 * cgroups. With any target but the first, a command only says for how long.
 */
#pragma once

#include "common/cli/options.h"
#include "record/grammar/event.h"
#include "record/pmu/open.h"

struct target_options {
	string_vector pids;
	string_vector tids;
	string_vector cgroups;
	const char *cpus;
	bool all_cpus;
	bool no_inherit;
	bool with_children;
};

/* -p, -t, -a, -C, -G, -i and --with-children, for a struct target_options. */
extern const struct option_spec target_option_specs[];
void target_options_deinit(struct target_options *options);

enum target_kind {
	TARGET_COMMAND,
	TARGET_PROCESSES,
	TARGET_THREADS,
	TARGET_CPUS,
	TARGET_CGROUPS,
};

struct target_cgroup {
	const char *name;
	const char *path;
	int fd;
};

/* What to say of `skipped_children`; its arguments are the description and that number. */
#define SKIPPED_CHILDREN_NOTICE                                                               \
	"the descendants that %s has already (%zu) are not measured\nadd --with-children to " \
	"include them"

/* A zeroed target may be passed to target_deinit(). */
struct target {
	enum target_kind kind;
	/* The first word of the command, if that is the target. Borrowed. */
	const char *program;
	/* Without repeats: the pids or the tids. */
	u32_vector ids;
	VECTOR(struct target_cgroup) cgroups;
	/* Those of -C, or else all that are online. */
	struct cpu_list cpus;
	bool cpus_chosen;
	/* New threads and children are measured too. */
	bool inherit;
	/* `ids` has the descendants that the processes had already. */
	bool with_children;
	/* How many such descendants are left out, where the user may not expect it. */
	size_t skipped_children;
	/* "./app -n 3", "pid 12", "all CPUs" */
	const char *description;
	struct arena storage;
};

/* `command` ends with NULL, and may be empty. Fails if something that is named does not exist. */
MUST_CHECK struct error *target_init(struct target *target, const struct target_options *options,
				     char *const *command);
void target_deinit(struct target *target);
#define AUTO_TARGET AUTO(target_deinit)

/*
 * The target that sees every mapping which another one's code depends on: whole processes for
 * threads, and the whole machine for CPUs and cgroups.
 */
MUST_CHECK struct error *target_init_surroundings(struct target *wider,
						  const struct target *target);

static inline bool target_is_tasks(const struct target *target)
{
	return target->kind != TARGET_CPUS && target->kind != TARGET_CGROUPS;
}

/*
 * Sets `inherit`, `disabled` and `enable_on_exec`; call it before negotiating. With `from_exec`, a
 * command is measured from its exec on; otherwise only from event_set_enable().
 */
void target_prepare_event(const struct target *target, struct event *event, bool from_exec);

/* The scope for negotiating. `per_cpu` is as for event_set_open(). */
struct event_scope target_trial_scope(const struct target *target, bool per_cpu);

/* Whether all the processes, threads or cgroups that were named are gone. Ask now and then. */
bool target_has_ended(const struct target *target);

/* Appends words, with the quotes that a shell would need. `words` ends with NULL. */
void spell_command(char *const *words, struct buffer *out);
