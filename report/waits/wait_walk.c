#include "report/waits/wait_walk.h"

struct sum_key wait_sum_key(const struct sums *sums, const struct trace_sample *sample,
			    uint64_t start_ns)
{
	struct sum_key key = { .event = sample->event,
			       .thread = sample->thread,
			       .stack = sample->stack };
	if (sums->by & SUM_BY_CPU)
		key.cpu = sample->cpu;
	if (sums->by & SUM_BY_REGION)
		key.region = sample->region;
	if (sums->by & SUM_BY_SLICE)
		key.slice = time_slices_find(&sums->slices, start_ns);
	if (sums->by & SUM_BY_WAIT) {
		key.syscall = sample->syscall;
		key.data_frame = sample->data_frame;
	}
	if (sums->by & SUM_BY_WAKER)
		key.wake_up =
			(struct wake_up){ sample->wake_cause, sample->waker, sample->waker_stack };
	return key;
}

/* The length of a wait is the part of it that --time keeps. One in pieces counts at its last. */
static struct error *visit_whole(const struct input *input, const struct whole_waits *whole_waits,
				 struct trace_sample *sample, wait_visitor *visit, void *context)
{
	struct duration duration = { .thread = sample->thread,
				     .start_ns = sample->time_ns,
				     .count = 1 };
	if (is_piece_of_wait(sample->flags, sample->waited_ns)) {
		const struct whole_wait *wait =
			whole_waits_find(whole_waits, input->trace, sample->thread, sample->time_ns,
					 sample->waited_ns);
		if (!wait || wait->last_piece_ns != sample->time_ns)
			return NULL;
		duration.start_ns = wait->first_piece_ns;
		duration.length_ns = duration.total_ns = wait->kept_ns;
		sample->wake_cause = wait->wake_up.cause;
		duration.is_partial = sample->wake_cause == CAUSE_NOT_WOKEN ||
				      wait->kept_ns < sample->waited_ns + sample->period;
	} else {
		uint64_t length_ns = sample->wait_ns ?: sample->period;
		duration.length_ns = filter_kept_ns(&input->filter, sample->time_ns, length_ns);
		duration.total_ns = duration.length_ns == length_ns
					    ? sample->period
					    : MIN(sample->period,
						  duration.length_ns * (sample->wait_count ?: 1));
		duration.count = sample->wait_count ?: 1;
		duration.is_partial = duration.length_ns < length_ns;
	}
	if (!duration.length_ns || !filter_keeps_owner(&input->filter, sample) ||
	    !filter_keeps_stack(&input->filter, sample->event, sample->stack))
		return NULL;
	duration.start_ns = filter_first_kept_ns(&input->filter, duration.start_ns);
	return visit(context, sample, &duration);
}

struct error *waits_walk(const struct input *input, wait_visitor *visit, void *context)
{
	AUTO_WHOLE_WAITS struct whole_waits whole_waits = { 0 };
	TRY(whole_waits_init(&whole_waits, input));
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, input->trace, TRACE_SAMPLES);
	scan.wanted = WAIT_COLUMNS;
	for (struct trace_sample sample; trace_scan_next(&scan, &sample);) {
		if (input->filter.waits.items[sample.event])
			TRY(visit_whole(input, &whole_waits, &sample, visit, context));
	}
	return trace_scan_check(&scan);
}

bool input_has_waits(const struct input *input)
{
	const bool_vector *kept = &input->filter.events;
	for (size_t id = 1; id < input->trace->events.count; id++) {
		uint32_t flags = input->trace->events.items[id].flags;
		if ((flags & (EVENT_OFF_CPU | EVENT_SIDE_BAND)) == EVENT_OFF_CPU &&
		    (!kept->count || kept->items[id]))
			return true;
	}
	return false;
}
