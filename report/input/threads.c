#include "report/input/threads.h"

#include "format/labels.h"

uint32_t thread_pid(const struct trace *trace, uint32_t thread)
{
	return trace->processes.items[trace->threads.items[thread].process].pid;
}

const char *recording_host(const struct trace *trace, uint32_t recording)
{
	struct label_sources labels = labels_of_recording(trace, recording);
	return labels_find(&labels, span_of_string(LABEL_HOST)) ?: "[unknown]";
}

const char *thread_label(const struct trace *trace, uint32_t thread, const char *key)
{
	struct label_sources labels = labels_of_thread(trace, thread);
	return labels_find(&labels, span_of_string(key));
}

const char *thread_host(const struct trace *trace, uint32_t thread)
{
	return thread_label(trace, thread, LABEL_HOST) ?: "[unknown]";
}

const char *thread_comm(const struct trace *trace, uint32_t thread)
{
	const char *comm = trace->threads.items[thread].comm;
	return thread && *comm ? comm : "[unknown]";
}

static void put_key(const struct trace *trace, uint32_t thread, enum thread_grouping grouping,
		    struct buffer *key)
{
	const char *comm = thread_comm(trace, thread);
	buffer_put_string(key, comm);
	if (grouping == THREADS_BY_NAME)
		return;
	buffer_put_u32(key, trace->threads.items[thread].tid);
	buffer_put_u32(key, thread_pid(trace, thread));
	struct label_sources labels = labels_of_thread(trace, thread);
	labels_flatten(&labels, key);
}

struct error *thread_groups_find(const struct trace *trace, enum thread_grouping grouping,
				 u32_vector *ret)
{
	TRY_ALLOC(vector_resize(ret, trace->threads.count));
	AUTO_INTERN_TABLE struct intern_table groups = { 0 };
	AUTO_VECTOR u32_vector firsts = { 0 };
	AUTO_BUFFER struct buffer key = { 0 };
	for (uint32_t thread = 1; thread < trace->threads.count; thread++) {
		ret->items[thread] = thread;
		if (grouping == THREADS_APART)
			continue;
		buffer_clear(&key);
		put_key(trace, thread, grouping, &key);
		uint32_t group;
		TRY_ALLOC(!key.failed && intern(&groups, buffer_span(&key), &group) &&
			  (group < firsts.count || vector_push(&firsts, thread)));
		ret->items[thread] = firsts.items[group];
	}
	return NULL;
}
