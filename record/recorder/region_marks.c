#include "record/recorder/region_marks.h"

struct error *region_marks_open(struct recording *recording)
{
	if (!recording->options->command[0])
		return NULL;
	AUTO_DESTROY(error)
	struct error *err = collector_init(&recording->regions, CHANNEL_MARKS, "", 0);
	if (error_is_shortage(err))
		return take_ptr(&err);
	return err ? metadata_notice(&recording->metadata, NOTICE_NOTE, "%s", err->message) : NULL;
}

struct error *region_marks_push(struct collector *collector, const struct trace_clock *clock,
				uint64_t until_ns, struct ingest *ingest)
{
	struct region_mark mark = { 0 };
	/* The program decides what the ring holds, so the times alone need not end the loop. */
	for (size_t left = CHANNEL_RING_CELLS;
	     left && mark.time_ns <= until_ns && collector_next_mark(collector, &mark); left--) {
		struct task_change change = {
			.kind = mark.is_end ? CHANGE_REGION_END : CHANGE_REGION_BEGIN,
			.pid = mark.pid,
			.tid = mark.tid,
			.cpu = TRACE_NONE,
			.time_ns = trace_clock_at(clock, mark.time_ns),
			.name = mark.name,
		};
		TRY(ingest_push_change(ingest, &change));
	}
	return NULL;
}

struct error *region_marks_warn(const struct collector *collector, bool saw_whole_run,
				struct metadata *closing)
{
	AUTO_ARENA struct arena storage = { 0 };
	AUTO_VECTOR string_vector warnings = { 0 };
	TRY(collector_warnings(collector, saw_whole_run, &storage, &warnings));
	vector_for_each(warning, &warnings)
		TRY(metadata_notice(closing, NOTICE_WARNING, "%s", *warning));
	return NULL;
}
