#include "record/python/stopping.h"

#include "common/base/clock.h"
#include "format/sources/kernel_records.h"

struct error *stopping_init(struct stopping *stopping, const struct event_list *events,
			    const struct target *target, uint64_t frequency, bool paused)
{
	stopping->target = target;
	for (uint32_t i = 0; i < events->events.count; i++) {
		struct companion_plan plan;
		if (companion_plan_init(&plan, events->events.items[i], i, frequency))
			TRY_ALLOC(vector_push(&stopping->plans, plan));
	}
	if (!stopping->plans.count)
		return NULL;
	TRY(mailbox_create(&stopping->mailbox));
	stopping->alive_ns = clock_now_ns(CLOCK_MONOTONIC);
	struct tracer_options options = { target, &stopping->plans, stopping->mailbox, paused };
	return tracer_init(&stopping->tracer, &options);
}

void stopping_deinit(struct stopping *stopping)
{
	tracer_deinit(&stopping->tracer);
	mailbox_destroy(stopping->mailbox);
	vector_deinit(&stopping->plans);
	map_deinit(&stopping->taken_threads);
	vector_deinit(&stopping->ended);
}

static const struct companion_plan *find_plan(const struct stopping *stopping, uint32_t event_index)
{
	vector_for_each(plan, &stopping->plans) {
		if (plan->event_index == event_index)
			return plan;
	}
	return NULL;
}

static struct error *push_sample(struct stopping *stopping, struct cursor *cur,
				 struct ingest *ingest)
{
	struct stopped_sample stopped = CURSOR_READ(cur, struct stopped_sample);
	const struct companion_plan *plan = find_plan(stopping, stopped.event_index);
	struct kernel_record record;
	if (!plan ||
	    !kernel_record_decode(&plan->attr, cursor_bytes(cur, stopped.record_size), &record))
		return ingest_tally(ingest, TALLY_MALFORMED, 0, 1);
	const struct perf_attr *attr = &plan->event->attr;
	struct span registers = cursor_bytes(cur, stopped.registers_size);
	if (attr->sample_regs_user)
		record.sample.user_regs = registers;
	record.sample.user_stack = cursor_rest(cur);
	record.sample.period = stopped.period ?: record.sample.period;
	/* A signal can take a few instructions to arrive. The stacks are from where it did. */
	if (registers.size && attr_has_snapshots(attr) && !attr->precise_ip)
		record.sample.ip = stopped.ip;
	/* The trace knows nothing of companions. */
	record.origin.id = record.origin.stream_id = 0;
	stopping->stop_count += registers.size != 0;
	stopping->stopped_ns += stopped.stopped_ns;
	return kernel_records_push_decoded(ingest, stopped.event_index + 1, attr, &record);
}

static struct error *hand_back(struct stopping *stopping, struct thread_moment moment)
{
	struct takeover takeover = { moment.tid, map_get(&stopping->taken_threads, moment.tid),
				     moment.time_ns };
	TRY_ALLOC(!takeover.since_ns || vector_push(&stopping->ended, takeover));
	map_remove(&stopping->taken_threads, moment.tid);
	return NULL;
}

static struct error *take_message(struct stopping *stopping, enum message_kind kind,
				  struct span body, struct ingest *ingest, warning_list *warnings)
{
	struct cursor cur = cursor_of(body);
	if (kind == MESSAGE_PYTHON)
		return ingest_push_python(ingest, body);
	if (kind == MESSAGE_SAMPLE)
		return push_sample(stopping, &cur, ingest);
	if (kind == MESSAGE_WARNING)
		return warning_list_add(warnings, error_new("%.*s", (int)body.size, body.data));
	struct thread_moment moment = CURSOR_READ(&cur, struct thread_moment);
	if (kind == MESSAGE_HAND_BACK)
		return hand_back(stopping, moment);
	TRY_ALLOC(map_put(&stopping->taken_threads, moment.tid, moment.time_ns));
	return NULL;
}

static struct error *go_on_without_tracer(struct stopping *stopping, warning_list *warnings)
{
	for (;;) {
		const struct map_entry *entry = map_next(&stopping->taken_threads, &(size_t){ 0 });
		if (!entry)
			break;
		TRY(hand_back(stopping, (struct thread_moment){ entry->key, stopping->alive_ns }));
	}
	stopping->alive_ns = 0;
	return warning_list_add(
		warnings, error_new("the process that read Python frames was killed: from then on "
				    "stacks are native only"));
}

struct error *stopping_push(struct stopping *stopping, struct ingest *ingest,
			    warning_list *warnings)
{
	if (!stopping->alive_ns)
		return NULL;
	bool has_died = tracer_has_died(&stopping->tracer);
	enum message_kind kind;
	for (struct span body; mailbox_receive(stopping->mailbox, &kind, &body);)
		TRY(take_message(stopping, kind, body, ingest, warnings));
	TRY(ingest_tally(ingest, TALLY_LOST_RECORDER, 0, mailbox_take_lost(stopping->mailbox)));
	if (has_died)
		return go_on_without_tracer(stopping, warnings);
	stopping->alive_ns = clock_now_ns(CLOCK_MONOTONIC);
	return NULL;
}

static bool was_taken_over(const struct stopping *stopping, uint32_t tid, uint64_t time_ns)
{
	uint64_t since_ns = map_get(&stopping->taken_threads, tid);
	if (since_ns && time_ns >= since_ns)
		return true;
	vector_for_each(takeover, &stopping->ended) {
		if (takeover->tid == tid && time_ns >= takeover->since_ns &&
		    time_ns < takeover->until_ns)
			return true;
	}
	return false;
}

static bool is_replaced_sample(const struct stopping *stopping, struct span bytes)
{
	if ((!stopping->taken_threads.count && !stopping->ended.count) ||
	    (record_header(bytes).misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return false;
	const struct opened_event *source = ring_set_source(
		stopping->rings, kernel_record_id(&stopping->plans.items[0].attr, bytes));
	struct kernel_record record;
	return source && find_plan(stopping, source->index) &&
	       kernel_record_decode(&source->event->attr, bytes, &record) &&
	       was_taken_over(stopping, record.origin.tid, record.origin.time_ns);
}

static void note_fork(const struct stopping *stopping, struct span bytes)
{
	struct kernel_record record;
	if (!stopping->target->inherit || stopping->target->kind == TARGET_THREADS ||
	    !kernel_record_decode(&stopping->plans.items[0].attr, bytes, &record) ||
	    record.task.pid != record.task.tid)
		return;
	tracer_ask(&stopping->tracer,
		   &(struct tracer_request){ .kind = REQUEST_FORK, .pid = record.task.pid });
}

bool stopping_replaces(struct stopping *stopping, struct span record)
{
	uint32_t type = record_header(record).type;
	if (type == PERF_RECORD_FORK)
		note_fork(stopping, record);
	return type == PERF_RECORD_SAMPLE && is_replaced_sample(stopping, record);
}

void stopping_advance(struct stopping *stopping, uint64_t time_ns)
{
	size_t kept = 0;
	vector_for_each(takeover, &stopping->ended) {
		if (takeover->until_ns > time_ns)
			stopping->ended.items[kept++] = *takeover;
	}
	stopping->ended.count = kept;
}
