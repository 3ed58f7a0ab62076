#include "report/waits/key_warnings.h"

#include "common/base/syscall_name.h"

static struct error *warn_of_unknown(struct warnings *warnings, const char *what,
				     uint64_t unknown_ns, uint64_t blocked_ns)
{
	double share = percent_of(unknown_ns, blocked_ns);
	if (share < NOTABLE_PERCENT)
		return NULL;
	return warnings_add(warnings, "not-recorded", "%s unknown for %.1f%% of the blocked time%s",
			    what, share,
			    unknown_ns == blocked_ns ? "\nrecord as root, with --off-cpu" : "");
}

struct error *warnings_collect_wait_keys(struct warnings *warnings, const struct input *input,
					 const struct sums *sums)
{
	if (!(sums->by & (SUM_BY_WAIT | SUM_BY_WAKER)))
		return NULL;
	if (!filter_has_waits(&input->filter))
		return warnings_add(warnings, "not-recorded",
				    "the trace has no waits\nrecord with --off-cpu");
	uint64_t blocked_ns = 0, without_call_ns = 0, without_waker_ns = 0;
	vector_for_each(sum, &sums->all) {
		const struct sum_key *key = &sum->key;
		if (sample_state(&input->trace->events.items[key->event], key->flags) !=
		    THREAD_BLOCKED)
			continue;
		blocked_ns += sum->period;
		without_call_ns += key->syscall == SYSCALL_UNKNOWN ? sum->period : 0;
		without_waker_ns += key->wake_up.cause == CAUSE_NONE ? sum->period : 0;
	}
	if (sums->by & SUM_BY_WAIT)
		TRY(warn_of_unknown(warnings, "the system call and the lock are", without_call_ns,
				    blocked_ns));
	if (sums->by & SUM_BY_WAKER)
		TRY(warn_of_unknown(warnings, "the waker is", without_waker_ns, blocked_ns));
	return NULL;
}
