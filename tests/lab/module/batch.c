// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Batches of precise samples, under the rules of Intel's large PEBS. The hardware stores the
 * samples of a suitable event without an interrupt. They reach the ring, with the times at which
 * they were taken, only when the buffer is full or the event is read or stopped.
 */
#include <linux/sched/clock.h>
#include <linux/vmalloc.h>

#include "lab.h"

/* The fields that can be filled in long after the sample. Its time can, on perf's clock only. */
#define BATCHED_FIELDS                                                         \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_IDENTIFIER)

typedef int output_function(struct perf_event *, struct perf_sample_data *, struct pt_regs *);

struct stored_sample {
	struct perf_event *event;
	struct pt_regs regs;
	u64 time_ns;
	u64 period;
	u32 pid, tid;
};

struct batch {
	unsigned int count;
	struct stored_sample samples[MAX_BATCH];
};

/* One for each CPU, or NULL without the parameter `batch`. */
static struct batch *batches;

int batches_create(void)
{
	if (!settings.batch)
		return 0;
	batches = vzalloc(array_size(nr_cpu_ids, sizeof(*batches)));
	return batches ? 0 : -ENOMEM;
}

void batches_destroy(void)
{
	vfree(batches);
}

bool batch_takes(const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u64 fields = BATCHED_FIELDS | (attr->use_clockid ? 0 : PERF_SAMPLE_TIME);
	bool wakes_by_count = attr->wakeup_events && !attr->watermark;
	return batches && attr->precise_ip && !attr->freq && !wakes_by_count &&
	       !(attr->sample_type & ~fields);
}

void batch_add(struct perf_event *event, const struct pt_regs *regs, u64 period)
{
	struct batch *batch = &batches[smp_processor_id()];
	batch->samples[batch->count++] = (struct stored_sample){
		event, *regs, local_clock(), period, current->tgid, current->pid,
	};
	if (batch->count == settings.batch)
		batch_drain();
}

void batch_drain(void)
{
	struct batch *batch = batches ? &batches[smp_processor_id()] : NULL;
	if (!batch || !batch->count)
		return;
	for (struct stored_sample *sample = batch->samples; sample < batch->samples + batch->count;
	     sample++) {
		struct perf_sample_data data;
		perf_sample_data_init(&data, 0, sample->period);
		data.time = sample->time_ns;
		data.tid_entry.pid = sample->pid;
		data.tid_entry.tid = sample->tid;
		data.sample_flags |= PERF_SAMPLE_TIME | PERF_SAMPLE_TID;
		((output_function *)settings.perf_event_output)(sample->event, &data,
								&sample->regs);
	}
	batch->count = 0;
	journal_add(TOTAL_BATCHES, 1);
}
