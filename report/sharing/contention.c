#include "report/sharing/contention.h"

#include "report/aggregate/data_source.h"

/* How many accesses are remembered. That is a second of a busy machine's. */
#define RECENT_ACCESSES (64 * KIB)
/* These are in sampling intervals: how far apart a thread's two accesses may be, and how long
 * before and after a conflict its line counts as contended. */
#define LONGEST_GAP 8
#define MARGIN 32
#define FEWEST_CONFLICTS 3
/* Threads that update a line's 16 ints at random meet at the same one once in 16 times. */
#define CONFLICTS_FOR_EACH_AT_ONE_OFFSET 32

/* Accesses are numbered from 1. */
struct recent_access {
	uint64_t line, thread, time_ns;
	/* The access to this line before it, and the last one by another thread. */
	uint64_t before, before_by_other;
	uint64_t stretch;
	uint32_t cpu;
	uint8_t offset;
	bool writes;
};

/* A thread's samples on one CPU, of which none is missing. Each has a number of its own. */
struct stretch {
	uint64_t number, last_ns;
	uint32_t cpu;
};

struct detector {
	struct contention *contention;
	struct recent_access *recent;
	uint64_t access_count, stretch_count;
	/* The number of the last access to each line, for as long as that is remembered. */
	struct map last_by_line;
	/* One more than an index in `stretches`, by thread. */
	struct map threads;
	VECTOR(struct stretch) stretches;
	/* The thread of the last sample. */
	uint64_t last_thread;
};

static void detector_deinit(struct detector *detector)
{
	free(detector->recent);
	map_deinit(&detector->last_by_line);
	map_deinit(&detector->threads);
	vector_deinit(&detector->stretches);
}

void contention_deinit(struct contention *contention)
{
	vector_for_each(line, &contention->lines)
		vector_deinit(&line->times);
	vector_deinit(&contention->lines);
	map_deinit(&contention->positions);
}

/* How long a running thread goes between two samples. For a period of events, it is assumed. */
static uint64_t interval_of(const struct trace_event *event, const struct trace_sample *sample)
{
	if (event_is_cpu_time(event))
		return MIN(sample->period, NS_PER_SECOND);
	return event->attr.freq && event->attr.sample_freq ? NS_PER_SECOND / event->attr.sample_freq
							   : NS_PER_MS;
}

static struct error *follow_thread(struct detector *detector, const struct access *access,
				   uint64_t interval_ns, uint64_t *ret)
{
	uint64_t *position = map_slot(&detector->threads, access->thread);
	TRY_ALLOC(position && (*position || vector_add(&detector->stretches)));
	*position = *position ?: detector->stretches.count;
	struct stretch *stretch = &detector->stretches.items[*position - 1];
	bool continues = stretch->number && stretch->cpu == access->sample.cpu &&
			 access->sample.time_ns - stretch->last_ns <= interval_ns + interval_ns / 2;
	detector->contention->has_parallel_threads |=
		continues && detector->last_thread != access->thread;
	detector->last_thread = access->thread;
	*stretch = (struct stretch){ continues ? stretch->number : ++detector->stretch_count,
				     access->sample.time_ns, access->sample.cpu };
	*ret = stretch->number;
	return NULL;
}

static const struct recent_access *recall(const struct detector *detector, uint64_t number)
{
	bool is_remembered = number && detector->access_count - number < RECENT_ACCESSES;
	return is_remembered ? &detector->recent[number % RECENT_ACCESSES] : NULL;
}

static struct error *remember(struct detector *detector, const struct access *access,
			      uint64_t stretch)
{
	uint64_t number = ++detector->access_count;
	struct recent_access *slot = &detector->recent[number % RECENT_ACCESSES];
	if (slot->line && map_get(&detector->last_by_line, slot->line) + RECENT_ACCESSES == number)
		map_remove(&detector->last_by_line, slot->line);
	uint64_t last = map_get(&detector->last_by_line, access->line);
	const struct recent_access *before = recall(detector, last);
	*slot = (struct recent_access){
		.line = access->line,
		.thread = access->thread,
		.time_ns = access->sample.time_ns,
		.before = last,
		.before_by_other =
			before && before->thread == access->thread ? before->before_by_other : last,
		.stretch = stretch,
		.cpu = access->sample.cpu,
		.offset = access->offset,
		.writes = access->writes,
	};
	TRY_ALLOC(map_put(&detector->last_by_line, access->line, number));
	return NULL;
}

static struct error *count_conflict(struct contention *contention, const struct recent_access *one,
				    const struct recent_access *other, struct line_conflicts **ret)
{
	uint64_t *position = map_slot(&contention->positions, one->line);
	TRY_ALLOC(position && (*position || vector_add(&contention->lines)));
	*position = *position ?: contention->lines.count;
	struct line_conflicts *conflicts = *ret = &contention->lines.items[*position - 1];
	conflicts->count++;
	conflicts->at[one->offset]++;
	if (one->offset == other->offset)
		conflicts->both_at[one->offset]++;
	else
		conflicts->at[other->offset]++;
	return NULL;
}

static struct error *judge_transfer(struct detector *detector, const struct access *access)
{
	const struct recent_access *newest = recall(detector, detector->access_count);
	const struct recent_access *other = recall(detector, newest->before_by_other);
	if (!other || (other->cpu == newest->cpu && newest->cpu != TRACE_NONE))
		return NULL;
	struct line_conflicts *conflicts;
	TRY(count_conflict(detector->contention, newest, other, &conflicts));
	conflicts->by_hardware = true;
	conflicts->was_modified |= access->was_modified;
	return NULL;
}

static struct error *add_time(struct line_conflicts *conflicts, uint64_t time_ns,
			      uint64_t margin_ns)
{
	struct time_range range = { time_ns - MIN(time_ns, margin_ns),
				    time_ns + MIN(margin_ns, UINT64_MAX - time_ns) };
	struct time_range *last = conflicts->times.count ? vector_last(&conflicts->times) : NULL;
	if (last && last->start_ns <= time_ns && range.start_ns <= last->end_ns)
		last->end_ns = MAX(last->end_ns, range.end_ns);
	else
		TRY_ALLOC(vector_push(&conflicts->times, range));
	return NULL;
}

static struct error *judge_timing(struct detector *detector, uint64_t interval_ns)
{
	const struct recent_access *newest = recall(detector, detector->access_count);
	const struct recent_access *own = recall(detector, newest->before);
	while (own && own->thread != newest->thread &&
	       newest->time_ns - own->time_ns <= LONGEST_GAP * interval_ns)
		own = recall(detector, own->before);
	if (!own || own->stretch != newest->stretch ||
	    newest->time_ns - own->time_ns > LONGEST_GAP * interval_ns)
		return NULL;
	for (const struct recent_access *other = recall(detector, newest->before); other != own;
	     other = recall(detector, other->before)) {
		if (other->cpu == newest->cpu || !(own->writes || other->writes || newest->writes))
			continue;
		struct line_conflicts *conflicts;
		TRY(count_conflict(detector->contention, newest, other, &conflicts));
		TRY(add_time(conflicts, newest->time_ns, MARGIN * interval_ns));
	}
	return NULL;
}

static struct error *take_access(struct detector *detector, const struct trace_event *event,
				 const struct access *access)
{
	struct contention *contention = detector->contention;
	uint64_t interval_ns = interval_of(event, &access->sample), stretch;
	TRY(follow_thread(detector, access, interval_ns, &stretch));
	contention->samples++;
	contention->lost_addresses +=
		!access->line && data_source_is_access(access->sample.data_source);
	if (!access->line)
		return NULL;
	contention->addresses++;
	contention->sources += access->has_source;
	contention->snoop_results += access->has_snoop_result;
	contention->transfers += access->is_transfer;
	TRY(remember(detector, access, stretch));
	if (access->has_source)
		return access->is_transfer ? judge_transfer(detector, access) : NULL;
	if (access->sample.cpu != TRACE_NONE && access->sample.time_ns)
		return judge_timing(detector, interval_ns);
	contention->lacks_cpus_or_times = true;
	return NULL;
}

static int compare_starts(const void *left, const void *right)
{
	const struct time_range *a = left, *b = right;
	return COMPARE(a->start_ns, b->start_ns);
}

struct error *contention_find(struct contention *contention, const struct input *input)
{
	AUTO(detector_deinit)
	struct detector detector = { contention, .recent = calloc(RECENT_ACCESSES,
								  sizeof(struct recent_access)) };
	TRY_ALLOC(detector.recent);
	AUTO_ACCESS_SCAN struct access_scan scan = { 0 };
	TRY(access_scan_init(&scan, input));
	for (struct access access; access_scan_next(&scan, &access);)
		TRY(take_access(&detector, &input->trace->events.items[access.sample.event],
				&access));
	vector_for_each(line, &contention->lines)
		vector_sort(&line->times, compare_starts);
	return trace_scan_check(&scan.samples);
}

const struct line_conflicts *contention_at(const struct contention *contention,
					   const struct access *access)
{
	uint64_t position = map_get(&contention->positions, access->line);
	if (!position || contention->lines.items[position - 1].count < FEWEST_CONFLICTS)
		return NULL;
	const struct line_conflicts *conflicts = &contention->lines.items[position - 1];
	size_t end = vector_upper_bound(&conflicts->times, start_ns, access->sample.time_ns);
	bool is_then = end && access->sample.time_ns <= conflicts->times.items[end - 1].end_ns;
	return conflicts->by_hardware || is_then ? conflicts : NULL;
}

bool conflicts_are_over_offset(const struct line_conflicts *conflicts, uint32_t offset)
{
	return conflicts->both_at[offset] &&
	       conflicts->at[offset] / CONFLICTS_FOR_EACH_AT_ONE_OFFSET <
		       conflicts->both_at[offset];
}
