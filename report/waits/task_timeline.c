#include "report/waits/task_timeline.h"

void task_timeline_deinit(struct task_timeline *timeline)
{
	vector_deinit(&timeline->tasks);
	vector_deinit(&timeline->hosts);
	map_deinit(&timeline->latest);
	arena_deinit(&timeline->names);
}

uint64_t task_timeline_key_of_thread(const struct task_timeline *timeline, uint32_t thread)
{
	const struct trace *trace = timeline->input->trace;
	const struct trace_thread *row = &trace->threads.items[thread];
	return map_pair(timeline->hosts.items[trace->processes.items[row->process].recording],
			row->tid);
}

/* The latest task with this number on the present host, or 0. */
static uint32_t find_task(const struct task_timeline *timeline, uint32_t tid)
{
	return map_get(&timeline->latest,
		       map_pair(timeline->hosts.items[timeline->recording], tid));
}

/* An older trace does not name its command, but all other threads descend from that one. */
static uint32_t find_only_ancestor(const struct task_timeline *timeline, uint32_t recording)
{
	uint32_t ancestor = 0;
	for (uint32_t id = 1; id < timeline->tasks.count; id++) {
		const struct task *task = &timeline->tasks.items[id];
		if (task->recording != recording || task->was_created)
			continue;
		if (ancestor)
			return 0;
		ancestor = id;
	}
	return ancestor;
}

uint32_t task_timeline_find_command(const struct task_timeline *timeline, uint32_t recording)
{
	const struct trace *trace = timeline->input->trace;
	uint64_t pid;
	if (!trace_property_number(trace, recording, PROPERTY_COMMAND_PID, &pid))
		return trace_property(trace, recording, PROPERTY_EXIT_STATUS)
			       ? find_only_ancestor(timeline, recording)
			       : 0;
	for (uint32_t id = 1; id < timeline->tasks.count; id++) {
		const struct task *task = &timeline->tasks.items[id];
		if (task->host == timeline->hosts.items[recording] && task->pid == pid &&
		    task->tid == pid)
			return id;
	}
	return 0;
}

static struct error *add_task(struct task_timeline *timeline, uint32_t pid, uint32_t tid,
			      uint32_t *ret)
{
	struct task task = { .host = timeline->hosts.items[timeline->recording],
			     .pid = pid,
			     .tid = tid,
			     .comm = thread_comm(timeline->input->trace, 0),
			     .state = THREAD_EXITED };
	*ret = timeline->tasks.count;
	TRY_ALLOC(vector_push(&timeline->tasks, task) &&
		  map_put(&timeline->latest, task_key(&task), *ret));
	return NULL;
}

/* Takes all of the transition but `from`, which is the state that the elapsed time counts as. */
static struct error *apply(struct task_timeline *timeline, struct transition transition)
{
	struct task *task = &timeline->tasks.items[transition.task];
	transition.from = task->state;
	transition.time_ns = MAX(transition.time_ns, task->end_ns);
	if (task->state != THREAD_EXITED)
		task->time_in_ns[task->state] += filter_kept_ns(
			&timeline->input->filter, task->end_ns, transition.time_ns - task->end_ns);
	if (!task->end_ns)
		task->start_ns = transition.time_ns;
	task->end_ns = transition.time_ns;
	task->state = transition.to;
	task->was_created |= transition.cause == CAUSE_CREATED;
	task->recording = timeline->recording;
	timeline->now_ns = MAX(timeline->now_ns, transition.time_ns);
	return timeline->observe ? timeline->observe(timeline->context, &transition) : NULL;
}

/* Thread 0 is every CPU's idle loop, and a thread that is nearly gone has no number. */
static bool is_real_tid(uint32_t tid)
{
	return tid != 0 && tid != TRACE_NONE;
}

/* A waker outside the target may have the number of a task that exited long ago. */
static uint32_t find_waker(const struct task_timeline *timeline, uint32_t thread)
{
	const struct trace *trace = timeline->input->trace;
	uint32_t task = find_task(timeline, trace->threads.items[thread].tid);
	return thread && timeline->tasks.items[task].pid == thread_pid(trace, thread) ? task : 0;
}

static struct error *take_state(struct task_timeline *timeline, const struct trace_state *row)
{
	const struct trace *trace = timeline->input->trace;
	uint32_t pid = thread_pid(trace, row->thread), tid = trace->threads.items[row->thread].tid;
	if (!is_real_tid(tid))
		return NULL;
	struct transition transition = {
		.task = find_task(timeline, tid),
		.waker = find_waker(timeline, row->waker),
		.waker_thread = row->waker,
		.to = row->state <= THREAD_EXITED ? row->state : THREAD_UNKNOWN,
		.cause = row->cause,
		.time_ns = row->time_ns,
	};
	const struct task *known = &timeline->tasks.items[transition.task];
	if (!transition.task || known->has_exited || known->pid != pid ||
	    row->cause == CAUSE_CREATED)
		TRY(add_task(timeline, pid, tid, &transition.task));
	struct task *task = &timeline->tasks.items[transition.task];
	task->thread = row->thread;
	task->comm = thread_comm(trace, row->thread);
	task->has_exited = transition.to == THREAD_EXITED;
	task->was_killed = row->cause == CAUSE_KILLED;
	if (row->cause == CAUSE_CREATED && row->waker)
		task->parent_pid = thread_pid(trace, row->waker);
	return apply(timeline, transition);
}

/* The task that a record speaks of. One that shows up unannounced was there from the start. */
static struct error *meet_task(struct task_timeline *timeline, uint32_t pid, uint32_t tid,
			       uint32_t *ret)
{
	*ret = find_task(timeline, tid);
	if (!*ret || timeline->tasks.items[*ret].pid != pid)
		TRY(add_task(timeline, pid, tid, ret));
	const struct task *task = &timeline->tasks.items[*ret];
	if (task->state != THREAD_EXITED || task->has_exited)
		return NULL;
	return apply(timeline, (struct transition){ .task = *ret,
						    .to = THREAD_UNKNOWN,
						    .cause = CAUSE_FOUND,
						    .time_ns = timeline->span.start_ns });
}

static struct error *take_switch(struct task_timeline *timeline, const struct trace_record *record)
{
	struct transition transition = { .to = THREAD_RUNNING, .time_ns = record->time_ns };
	if (!is_real_tid(record->tid))
		return NULL;
	TRY(meet_task(timeline, record->pid, record->tid, &transition.task));
	struct task *task = &timeline->tasks.items[transition.task];
	if (task->has_exited)
		return NULL;
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	if (leaves && record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		transition.to = THREAD_RUNNABLE;
	else if (leaves)
		transition.to = THREAD_BLOCKED;
	/* Switches in and out take turns, unless a record between them was lost. */
	if (task->state != THREAD_UNKNOWN && leaves != (task->state == THREAD_RUNNING))
		TRY(apply(timeline,
			  (struct transition){ .task = transition.task, .to = THREAD_UNKNOWN }));
	return apply(timeline, transition);
}

static struct error *take_fork_or_exit(struct task_timeline *timeline,
				       const struct trace_record *record, bool has_switches)
{
	struct cursor cur = cursor_of(record->body);
	uint32_t pid = cursor_u32(&cur), parent_pid = cursor_u32(&cur);
	uint32_t tid = cursor_u32(&cur), parent_tid = cursor_u32(&cur);
	if (!is_real_tid(tid))
		return NULL;
	struct transition transition = { .to = THREAD_EXITED, .time_ns = record->time_ns };
	/* perf describes the tasks that it finds by forks without a time. */
	bool is_new = record->type == PERF_RECORD_FORK && record->time_ns > timeline->span.start_ns;
	if (is_new) {
		transition.waker = find_task(timeline, parent_tid);
		transition.to = has_switches ? THREAD_RUNNABLE : THREAD_UNKNOWN;
		transition.cause = CAUSE_CREATED;
		TRY(add_task(timeline, pid, tid, &transition.task));
	} else {
		TRY(meet_task(timeline, pid, tid, &transition.task));
	}
	struct task *task = &timeline->tasks.items[transition.task];
	if (is_new && transition.waker)
		task->comm = timeline->tasks.items[transition.waker].comm;
	task->parent_pid = task->parent_pid ?: parent_pid;
	if (task->has_exited || (record->type == PERF_RECORD_FORK && !is_new))
		return NULL;
	task->has_exited = record->type == PERF_RECORD_EXIT;
	return apply(timeline, transition);
}

static struct error *take_name(struct task_timeline *timeline, const struct trace_record *record,
			       bool has_switches)
{
	struct cursor cur = cursor_of(record->body);
	uint32_t pid = cursor_u32(&cur), tid = cursor_u32(&cur), id;
	if (!is_real_tid(tid))
		return NULL;
	TRY(meet_task(timeline, pid, tid, &id));
	struct task *task = &timeline->tasks.items[id];
	TRY_ALLOC(task->comm = arena_strdup(&timeline->names, cursor_string(&cur)));
	if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC))
		return NULL;
	/* A thread that calls exec() takes the place of the main thread, which has just exited. */
	task->has_exited = false;
	return apply(timeline,
		     (struct transition){ .task = id,
					  .to = has_switches ? THREAD_RUNNING : THREAD_UNKNOWN,
					  .cause = CAUSE_FOUND,
					  .time_ns = record->time_ns });
}

static bool is_switch(const struct trace_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* Starts a scan at the present recording. Returns whether that has any rows in the table. */
static bool scan_recording(const struct task_timeline *timeline, enum trace_table table,
			   struct trace_scan *scan)
{
	const struct trace *trace = timeline->input->trace;
	trace_scan_init(scan, trace, table);
	for (; scan->next_block < trace->blocks.count; scan->next_block++) {
		const struct trace_block *block = &trace->blocks.items[scan->next_block];
		if (block->tables & BIT(table) && block->recording == timeline->recording)
			return true;
	}
	return false;
}

static struct error *walk_records(struct task_timeline *timeline)
{
	AUTO_TRACE_SCAN struct trace_scan search, scan;
	scan_recording(timeline, TRACE_RECORDS, &search);
	scan_recording(timeline, TRACE_RECORDS, &scan);
	struct trace_record record;
	bool has_switches = false;
	while (!has_switches && trace_scan_next(&search, &record) &&
	       record.recording == timeline->recording)
		has_switches = is_switch(&record);
	TRY(trace_scan_check(&search));
	timeline->has_switches |= has_switches;
	timeline->lacks_wake_ups |= has_switches;
	while (trace_scan_next(&scan, &record) && record.recording == timeline->recording) {
		record.time_ns = MAX(record.time_ns, timeline->span.start_ns);
		if (is_switch(&record))
			TRY(take_switch(timeline, &record));
		else if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT)
			TRY(take_fork_or_exit(timeline, &record, has_switches));
		else if (record.type == PERF_RECORD_COMM)
			TRY(take_name(timeline, &record, has_switches));
	}
	return trace_scan_check(&scan);
}

static struct error *walk_recording(struct task_timeline *timeline)
{
	const struct trace *trace = timeline->input->trace;
	timeline->now_ns = timeline->span.end_ns;
	AUTO_TRACE_SCAN struct trace_scan scan;
	if (scan_recording(timeline, TRACE_STATES, &scan)) {
		timeline->has_switches = true;
		timeline->lacks_wake_ups |= !recording_has_wake_ups(trace, timeline->recording);
		for (struct trace_state row;
		     trace_scan_next(&scan, &row) && scan.recording == timeline->recording;)
			TRY(take_state(timeline, &row));
		TRY(trace_scan_check(&scan));
	} else {
		TRY(walk_records(timeline));
	}
	struct transition end = { .to = THREAD_EXITED,
				  .cause = CAUSE_FOUND,
				  .time_ns = timeline->now_ns };
	for (end.task = 1; end.task < timeline->tasks.count; end.task++) {
		if (timeline->tasks.items[end.task].state != THREAD_EXITED)
			TRY(apply(timeline, end));
	}
	return NULL;
}

struct dated_recording {
	struct time_range span;
	uint32_t recording;
};

static int compare_dates(const void *left, const void *right)
{
	const struct dated_recording *a = left, *b = right;
	return COMPARE(a->span.start_ns, b->span.start_ns) ?: COMPARE(a->recording, b->recording);
}

struct error *task_timeline_walk(struct task_timeline *timeline)
{
	const struct trace *trace = timeline->input->trace;
	AUTO_INTERN_TABLE struct intern_table hosts = { 0 };
	AUTO_VECTOR VECTOR(struct dated_recording) order = { 0 };
	TRY_ALLOC(vector_add(&timeline->tasks) &&
		  vector_resize(&timeline->hosts, trace->recordings.count));
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		struct dated_recording dated = { .recording = recording };
		TRY(recording_span(trace, recording, &dated.span));
		TRY_ALLOC(vector_push(&order, dated) &&
			  intern(&hosts, trace_property_bytes(trace, recording, PROPERTY_HOST),
				 &timeline->hosts.items[recording]));
	}
	vector_sort(&order, compare_dates);
	vector_for_each(dated, &order) {
		timeline->recording = dated->recording;
		timeline->span = dated->span;
		TRY(walk_recording(timeline));
	}
	return NULL;
}
