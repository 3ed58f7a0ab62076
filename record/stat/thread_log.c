#include "record/stat/thread_log.h"

#include <sys/wait.h>

#include "format/kernel/counts.h"
#include "format/kernel/record.h"

/* Room for some 800 threads between two drains. */
#define RING_SIZE (32 * KIB)

static const struct perf_attr dummy_attr = {
	.type = PERF_TYPE_SOFTWARE,
	.size = sizeof(struct perf_attr),
	.config = PERF_COUNT_SW_DUMMY,
	.exclude_kernel = 1,
};

static struct perf_attr naming_attr(void)
{
	struct perf_attr attr = dummy_attr;
	attr.inherit = attr.comm = attr.task = attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TIME;
	return attr;
}

static struct error *open_own(struct thread_log *log, const struct perf_attr *attr, pid_t pid,
			      int cpu)
{
	AUTO_CLOSE int fd = event_open(attr, (struct event_scope){ .pid = pid, .cpu = cpu }, -1);
	if (fd < 0)
		return error_from_errno("cannot follow the command's threads");
	TRY_ALLOC(vector_push(&log->own_fds, fd));
	take_fd(&fd);
	return NULL;
}

static struct error *add_ring(struct thread_log *log, int fd, size_t item, uint32_t spelling)
{
	struct logged_ring *logged = vector_add(&log->rings);
	TRY_ALLOC(logged);
	*logged = (struct logged_ring){ .item = item, .spelling = spelling };
	return error_advise(ring_init(&logged->ring, fd, MAX(RING_SIZE, page_size()), false),
			    "count fewer events with --per-thread, or raise 'ulimit -l'");
}

struct error *thread_log_check_kernel(int cpu)
{
	AUTO(thread_log_deinit) struct thread_log log = { 0 };
	struct perf_attr attr = dummy_attr;
	attr.inherit = attr.inherit_stat = 1;
	TRY(open_own(&log, &dummy_attr, 0, -1));
	TRY(open_own(&log, &attr, 0, cpu));
	TRY(add_ring(&log, *vector_last(&log.own_fds), 0, 0));
	pid_t child = fork();
	if (child == 0)
		_exit(0);
	if (child < 0 || waitpid(child, NULL, 0) < 0)
		return error_from_errno("cannot start a process");
	if (ring_head(&log.rings.items[0].ring) > 0)
		return NULL;
	return error_new("this kernel does not report the counts of each thread of a command\n"
			 "start the program first and name it with -p, or use --regions");
}

struct error *thread_log_init(struct thread_log *log, const struct event_set *set,
			      const struct target *target, pid_t command_pid)
{
	*log = (struct thread_log){ .running = 1 };
	/*
	 * The kernel swaps the events of threads that have the same ones, and the original
	 * descriptors report no exit. One event that is not inherited keeps them with the first.
	 */
	TRY(open_own(log, &dummy_attr, command_pid, -1));
	/* No ring is shared: the kernel keeps only one event's exits from being written at once. */
	for (size_t i = 0; i < set->opened.count; i++) {
		const struct opened_event *opened = &set->opened.items[i];
		if (opened->scope.pid == command_pid)
			TRY(add_ring(log, opened->fd, i, opened->event->spelling));
	}
	const struct perf_attr attr = naming_attr();
	for (size_t i = 0; i < target->cpus.count; i++) {
		TRY(open_own(log, &attr, command_pid, (int)target->cpus.items[i]));
		TRY(add_ring(log, *vector_last(&log->own_fds), 0, 0));
	}
	return NULL;
}

void thread_log_deinit(struct thread_log *log)
{
	vector_for_each(logged, &log->rings)
		ring_deinit(&logged->ring);
	vector_for_each(fd, &log->own_fds)
		close(*fd);
	vector_deinit(&log->own_fds);
	map_deinit(&log->exit_numbers);
	vector_deinit(&log->rings);
	vector_deinit(&log->exits);
	vector_deinit(&log->namings);
	map_deinit(&log->names);
}

static struct error *take_exit(struct thread_log *log, struct logged_ring *logged,
			       struct span bytes)
{
	struct cursor cur = cursor_of(bytes);
	cursor_seek(&cur, sizeof(struct perf_event_header) + sizeof(pid_t));
	uint32_t tid = cursor_u32(&cur);
	struct counts counts = counts_decode(READING_FORMAT, &cur);
	struct reading reading = { counts.single_value, counts.time_enabled, counts.time_running };
	uint64_t *number = map_slot(&log->exit_numbers, map_pair(tid, logged->spelling));
	TRY_ALLOC(number);
	if (!*number) {
		TRY_ALLOC(vector_push(&log->exits,
				      (struct thread_exit){ .item = logged->item, .tid = tid }));
		*number = log->exits.count;
	}
	reading_add_share(&log->exits.items[*number - 1].reading, reading);
	reading_add(&logged->exited, reading);
	return NULL;
}

static struct error *take_naming(struct thread_log *log, struct span bytes)
{
	const struct perf_attr attr = naming_attr();
	struct kernel_record record;
	if (!kernel_record_decode(&attr, bytes, &record))
		return NULL;
	struct thread_naming naming = { .time_ns = record.origin.time_ns };
	if (record.type == PERF_RECORD_FORK) {
		naming.tid = record.task.tid;
		naming.parent_tid = record.task.parent_tid;
	} else {
		naming.tid = record.comm.tid;
		snprintf(naming.name, sizeof(naming.name), "%s", record.comm.name);
	}
	TRY_ALLOC(vector_push(&log->namings, naming));
	return NULL;
}

static struct error *take_record(struct thread_log *log, struct logged_ring *logged,
				 struct span bytes)
{
	uint32_t type = record_header(bytes).type;
	log->running += (type == PERF_RECORD_FORK) - (type == PERF_RECORD_EXIT);
	if (type == PERF_RECORD_READ)
		return take_exit(log, logged, bytes);
	if (type == PERF_RECORD_FORK || type == PERF_RECORD_COMM)
		return take_naming(log, bytes);
	return NULL;
}

struct error *thread_log_drain(struct thread_log *log)
{
	uint8_t scratch[RECORD_SIZE_LIMIT];
	vector_for_each(logged, &log->rings) {
		struct ring *ring = &logged->ring;
		uint64_t head = ring_head(ring);
		/* The kernel owns up to a loss only with its next record, which may never come. */
		log->lost |= head - ring->position > ring->size - KIB;
		for (struct span bytes; (bytes = ring_next(ring, head, scratch)).size;)
			TRY(take_record(log, logged, bytes));
		ring_release(ring);
	}
	return NULL;
}

static int compare_times(const void *left, const void *right)
{
	const struct thread_naming *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns);
}

struct error *thread_log_finish(struct thread_log *log)
{
	TRY(thread_log_drain(log));
	vector_sort(&log->namings, compare_times);
	for (size_t i = 0; i < log->namings.count; i++) {
		const struct thread_naming *naming = &log->namings.items[i];
		uint64_t number =
			naming->parent_tid ? map_get(&log->names, naming->parent_tid) : i + 1;
		TRY_ALLOC(map_put(&log->names, naming->tid, number));
	}
	return NULL;
}

const char *thread_log_name(const struct thread_log *log, uint32_t tid)
{
	uint64_t number = map_get(&log->names, tid);
	return number ? log->namings.items[number - 1].name : "";
}
