#include "report/diff/side_warnings.h"

#include <limits.h>

/* Leaves the advice out if an earlier warning gives the same. */
static int length_without_repeats(const struct warnings *warnings, const char *text)
{
	const char *advice = strchrnul(text, '\n');
	vector_for_each(warning, &warnings->all) {
		if (strcmp(strchrnul(warning->text, '\n'), advice) == 0)
			return advice - text;
	}
	return INT_MAX;
}

struct error *warn_of_endings(struct warnings *warnings, struct input *const *inputs)
{
	const char *first_path = NULL, *first_status = NULL;
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		const struct trace *trace = inputs[side]->trace;
		for (uint32_t run = 0; run < trace->recordings.count; run++) {
			const char *path = trace->recordings.items[run].path;
			const char *status =
				trace_property(trace, run, PROPERTY_EXIT_STATUS) ?: "none";
			if (!recorded_by_pmrec(trace, run))
				continue;
			if (first_status && strcmp(status, first_status) != 0)
				return warnings_add(warnings, "other-ending",
						    "the runs may not have done the same work: the "
						    "exit status is %s in %s, and %s in %s",
						    first_status, first_path, status, path);
			first_path = path;
			first_status = status;
		}
	}
	return NULL;
}

struct error *warnings_collect_sides(struct warnings *warnings, struct input *const *inputs,
				     const struct sums *sums)
{
	AUTO_WARNINGS struct warnings before = { 0 };
	AUTO_WARNINGS struct warnings after = { 0 };
	struct warnings *sides[DIFF_SIDES] = { &before, &after };
	for (enum diff_side side = 0; side < DIFF_SIDES; side++)
		TRY(warnings_collect(sides[side], inputs[side], &sums[side]));
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		vector_for_each(warning, &sides[side]->all) {
			const struct warning *shared = warnings_find(sides[!side], warning->text);
			TRY(warnings_add(warnings, warning->kind, "%s%s%.*s",
					 shared ? "" : diff_side_name(side), shared ? "" : ": ",
					 shared ? INT_MAX
						: length_without_repeats(warnings, warning->text),
					 warning->text));
			if (shared && shared->is_routine && warning->is_routine)
				warnings_find(warnings, warning->text)->is_routine = true;
		}
	}
	const char *old_cpu = trace_property(inputs[DIFF_BEFORE]->trace, 0, PROPERTY_CPU);
	const char *new_cpu = trace_property(inputs[DIFF_AFTER]->trace, 0, PROPERTY_CPU);
	if (!old_cpu || !new_cpu || strcmp(old_cpu, new_cpu) == 0)
		return NULL;
	return warnings_add(warnings, "other-machine",
			    "the traces come from different processors: %s and %s", old_cpu,
			    new_cpu);
}
