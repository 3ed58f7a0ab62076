/*
 * replay_rings TRACE OUTPUT RINGS JOBS PASSES: plays the part of a machine with many busy CPUs.
 *
 * TRACE is of one process, recorded with --keep-stacks. Its samples are dealt out to rings in
 * ordinary memory, as if each CPU ran a thread of that process at the default rate, and go through
 * the recorder's own drain and pipeline. Each pass starts a new trace, so that its stacks are new
 * again. The last goes to OUTPUT. Prints the number of samples replayed.
 */
#include <inttypes.h>

#include "common/base/output_file.h"
#include "common/binary/elf/locator.h"
#include "common/cli/message.h"
#include "format/open.h"
#include "format/sources/stored.h"
#include "format/sources/trace_rows.h"
#include "format/trace/scan.h"
#include "record/drain/capacity.h"
#include "record/drain/drain.h"
#include "record/drain/intake.h"

#define SAMPLES_PER_SECOND 1000
#define PERIOD_NS (NS_PER_SECOND / SAMPLES_PER_SECOND)
/* The kernel wakes the drain when a ring has so many samples with the largest snapshot. */
#define SAMPLES_PER_WAKEUP 4
#define RING_SIZE (SAMPLES_PER_WAKEUP * RECORD_SIZE_LIMIT)
/* As in the recorder, the pipeline stays this far behind the rings. */
#define LATENESS_NS (20 * NS_PER_MS)
#define FIRST_TID 5000000
#define KERNEL_ID 1

struct machine {
	struct trace *trace;
	struct locator *locator;
	struct event event;
	struct opened_event source;
	struct event_set no_events;
	struct ring_set rings;
	struct buffer record;
	uint64_t time_ns;
	uint64_t sample_count;

	struct queue queue;
	struct drain *drain;
	struct intake intake;
	struct trace_writer *writer;
	struct buffer output;
};

static void machine_deinit(struct machine *machine)
{
	drain_destroy(machine->drain);
	ingest_destroy(machine->intake.ingest);
	queue_deinit(&machine->queue);
	trace_writer_destroy(machine->writer);
	vector_for_each(channel, &machine->rings.channels)
		free(take_ptr(&channel->ring.control));
	ring_set_deinit(&machine->rings);
	buffer_deinit(&machine->record);
	buffer_deinit(&machine->output);
	trace_destroy(machine->trace);
	locator_destroy(machine->locator);
}

static struct error *add_ring(struct machine *machine)
{
	struct channel *channel = vector_add(&machine->rings.channels);
	TRY_ALLOC(channel && vector_push(&channel->sources, &machine->source));
	struct ring *ring = &channel->ring;
	TRY_ALLOC(ring->control = calloc(1, sizeof(*ring->control) + RING_SIZE));
	ring->data = (uint8_t *)(ring->control + 1);
	ring->size = RING_SIZE;
	return NULL;
}

static struct error *start(struct machine *machine, size_t ring_count, unsigned int jobs)
{
	TRY(trace_writer_create_in_memory(&machine->output, &machine->writer));
	struct ingest_options options = { ARCH_HOST, .locator = machine->locator, .jobs = jobs };
	struct ingest **ingest = &machine->intake.ingest;
	TRY(ingest_create(&options, machine->writer, ingest));
	TRY(trace_rows_push_tasks(machine->trace, *ingest));
	TRY(ingest_add_kernel_id(*ingest, KERNEL_ID, 1));
	machine->time_ns = ingest_progress(*ingest).latest_time_ns + NS_PER_SECOND;

	machine->event.attr = machine->trace->events.items[1].attr;
	machine->source = (struct opened_event){ &machine->event, .fd = -1 };
	TRY_ALLOC(map_put(&machine->rings.sources_by_id, KERNEL_ID, (uintptr_t)&machine->source));
	for (size_t i = 0; i < ring_count; i++)
		TRY(add_ring(machine));
	struct inflow inflow = { ring_count * SAMPLES_PER_SECOND, .is_bulky = true };
	struct drain_options drain_options = { .budget = capacity_queue_budget(inflow, UINT64_MAX),
					       .threads = capacity_drain_threads(inflow, jobs),
					       .interval_ms = 1000,
					       .sampling = &machine->no_events };
	TRY(drain_create(&drain_options, &machine->rings, &machine->queue, &machine->drain));
	machine->intake.queue = &machine->queue;
	machine->intake.lanes = drain_lanes(machine->drain);
	return NULL;
}

static void write_to_ring(const struct ring *ring, struct span bytes)
{
	uint64_t head = ring_head(ring);
	size_t start = head % ring->size, first = MIN(bytes.size, ring->size - start);
	memcpy((uint8_t *)ring->data + start, bytes.data, first);
	memcpy((uint8_t *)ring->data, bytes.data + first, bytes.size - first);
	__atomic_store_n(&ring->control->data_head, head + bytes.size, __ATOMIC_RELEASE);
}

/* Does what the kernel would until the drain's next round. Gives false at the end of the trace. */
static bool play_kernel(struct machine *machine, struct trace_scan *scan)
{
	const struct trace *trace = machine->trace;
	size_t ring_count = machine->rings.channels.count;
	for (size_t turn = 0; turn < ring_count * SAMPLES_PER_WAKEUP; turn++) {
		struct trace_sample row;
		if (!trace_scan_next(scan, &row))
			return false;
		uint32_t cpu = turn % ring_count;
		uint32_t pid = trace->processes.items[trace->threads.items[row.thread].process].pid;
		machine->time_ns += PERIOD_NS / ring_count;
		struct kernel_record record = {
			PERF_RECORD_SAMPLE,
			(uint16_t)row.flags,
			{ pid, FIRST_TID + cpu, cpu, machine->time_ns, .id = KERNEL_ID },
			.sample = { .ip = stored_ip(trace, &row),
				    .period = PERIOD_NS,
				    .user_regs = row.user_regs,
				    .user_stack = row.user_stack },
		};
		buffer_clear(&machine->record);
		if (!kernel_record_encode(&machine->event.attr, &record, &machine->record))
			continue;
		write_to_ring(&machine->rings.channels.items[cpu].ring,
			      buffer_span(&machine->record));
		machine->sample_count++;
	}
	return true;
}

static struct error *push_records(struct intake *intake, struct span records)
{
	struct cursor cur = cursor_of(records);
	for (struct span record; (record = kernel_record_next(&cur)).size;)
		TRY(intake_push(intake, record));
	return NULL;
}

/* Does what the recorder's thread would, up to the end of a round that begins now. */
__attribute__((noinline)) static struct error *play_recorder(struct machine *machine)
{
	uint64_t wanted = drain_request_snapshot(machine->drain);
	for (struct round round = { 0 }; round.snapshot != wanted;) {
		TRY(intake_take(&machine->intake));
		enum entry_kind kind;
		for (struct span body; intake_next(&machine->intake, &kind, &body);) {
			if (kind == ENTRY_RECORDS)
				TRY(push_records(&machine->intake, body));
			else if (round.snapshot != wanted)
				memcpy(&round, body.data, sizeof(round));
		}
	}
	return intake_advance(&machine->intake, machine->time_ns - LATENESS_NS);
}

static struct error *play_pass(struct machine *machine)
{
	buffer_clear(&machine->output);
	AUTO_DESTROY(trace_writer) struct trace_writer *previous = take_ptr(&machine->writer);
	TRY(trace_writer_create_in_memory(&machine->output, &machine->writer));
	TRY(ingest_switch_writer(machine->intake.ingest, machine->writer));
	AUTO_TRACE_SCAN struct trace_scan scan;
	trace_scan_init(&scan, machine->trace, TRACE_SAMPLES);
	for (bool has_more = true; has_more;) {
		has_more = play_kernel(machine, &scan);
		TRY(play_recorder(machine));
	}
	TRY(intake_advance(&machine->intake, machine->time_ns));
	TRY(ingest_flush(machine->intake.ingest));
	return buffer_check(&machine->record) ?: trace_scan_check(&scan);
}

static struct error *replay(const char *input, const char *output, size_t ring_count,
			    unsigned int jobs, size_t passes)
{
	AUTO(machine_deinit) struct machine machine = { 0 };
	queue_init(&machine.queue);
	TRY(locator_create(&(struct locator_options){ 0 }, &machine.locator));
	TRY(trace_open(&input, 1, machine.locator, &(struct load_options){ 0 }, &machine.trace));
	TRY(start(&machine, MAX(ring_count, 1), jobs));
	TRY(ingest_flush(machine.intake.ingest));
	for (size_t pass = 0; pass < passes; pass++)
		TRY(play_pass(&machine));
	TRY(ingest_finish(machine.intake.ingest, 0));
	TRY(trace_writer_finish(machine.writer));
	printf("%" PRIu64 "\n", machine.sample_count);

	AUTO_OUTPUT_FILE struct output_file file = { 0 };
	TRY(output_file_init(&file, output));
	TRY(file_write(file.fd, output, buffer_span(&machine.output)));
	return output_file_publish(&file, true);
}

int main(int argc, char **argv)
{
	if (argc != 6)
		return message_finish(
			error_usage("usage: replay_rings TRACE OUTPUT RINGS JOBS PASSES"));
	return message_finish(replay(argv[1], argv[2], strtoul(argv[3], NULL, 10),
				     strtoul(argv[4], NULL, 10), strtoul(argv[5], NULL, 10)));
}
