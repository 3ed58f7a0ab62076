#include "record/python/capture.h"

#include "common/base/clock.h"
#include "format/kernel/record.h"
#include "record/python/registers.h"

struct error *capture_init(struct capture *capture)
{
	TRY(python_reader_create(&capture->reader));
	return process_memory_create(&capture->memory);
}

void capture_deinit(struct capture *capture)
{
	python_reader_destroy(capture->reader);
	process_memory_destroy(capture->memory);
}

static bool read_memory(void *context, uint64_t addr, size_t size, void *ret)
{
	const struct capture *capture = context;
	return process_memory_read(capture->memory, addr, size, ret);
}

static bool send_record(void *context, struct span record)
{
	const struct capture *capture = context;
	return mailbox_send(capture->mailbox, MESSAGE_PYTHON, &record, 1);
}

static void send_python_frames(struct capture *capture, const struct stopped_thread *thread,
			       const struct registers *registers, uint64_t sample_time_ns)
{
	/* Threads share no descriptions, since their stops are not dealt with in order of time. */
	struct python_request request = {
		.process = thread->interpreter,
		.pthread_addr = registers->thread_pointer,
		.process_key = thread->serial,
		.header = { .time_ns = sample_time_ns - 1, .slack_ns = 1, .tid = thread->tid },
		.read = read_memory,
		.emit = send_record,
		.context = capture,
	};
	process_memory_begin(capture->memory, thread->tid);
	python_reader_walk(capture->reader, &request);
}

/* As in a sample: the ABI, then the registers of the mask. Returns the size in bytes. */
static size_t pack_registers(const struct registers *registers, uint64_t mask, uint64_t *ret)
{
	size_t count = 0;
	ret[count++] = PERF_SAMPLE_REGS_ABI_64;
	for (size_t i = 0; i < MOST_REGISTERS; i++) {
		if (mask & BIT(i))
			ret[count++] = registers->values[i];
	}
	return count * sizeof(*ret);
}

static bool is_on_wanted_cpu(const struct capture *capture, uint32_t cpu)
{
	return !capture->cpus || cpu_list_has(*capture->cpus, cpu);
}

static void send_sample(struct capture *capture, const struct companion_plan *plan,
			struct span bytes, const struct stopped_thread *thread)
{
	struct kernel_record record;
	if (!kernel_record_decode(&plan->attr, bytes, &record) ||
	    !is_on_wanted_cpu(capture, record.origin.cpu))
		return;
	struct stopped_sample sample = { .event_index = plan->event_index,
					 .record_size = bytes.size,
					 .period = plan->timer_period };
	struct registers registers;
	uint64_t packed[1 + MOST_REGISTERS];
	size_t stack_size = 0;
	if (thread && registers_read(thread->tid, &registers)) {
		const struct perf_attr *wanted = &plan->event->attr;
		send_python_frames(capture, thread, &registers, record.origin.time_ns);
		stack_size = process_memory_copy(
			thread->tid, registers.stack_pointer,
			MIN(wanted->sample_stack_user, sizeof(capture->stack)), capture->stack);
		sample.ip = registers.ip;
		sample.registers_size =
			pack_registers(&registers, wanted->sample_regs_user, packed);
		sample.stopped_ns =
			MIN(clock_now_ns(CLOCK_MONOTONIC) - record.origin.time_ns, UINT32_MAX);
	}
	const struct span parts[] = { span_of(&sample, sizeof(sample)), bytes,
				      span_of(packed, sample.registers_size),
				      span_of(capture->stack, stack_size) };
	mailbox_send(capture->mailbox, MESSAGE_SAMPLE, parts, ARRAY_SIZE(parts));
}

void capture_samples(struct capture *capture, struct companion *companion,
		     const struct stopped_thread *thread)
{
	if (!companion_has_records(companion))
		return;
	for (struct span bytes; (bytes = companion_next_sample(companion, capture->record)).size;)
		send_sample(capture, companion->plan, bytes,
			    companion_has_records(companion) ? NULL : thread);
	companion_release(companion);
}
