#include "format/ingest/events.h"

void event_table_deinit(struct event_table *events)
{
	vector_deinit(&events->all);
	arena_deinit(&events->strings);
	map_deinit(&events->by_kernel_id);
}

struct error *event_table_add(struct event_table *events, const struct trace_event *row,
			      struct trace_writer *writer, uint32_t *ret)
{
	struct trace_event copy = *row;
	const char **texts[] = { &copy.name, &copy.requested, &copy.pmu, &copy.format };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		TRY_ALLOC(*texts[i] = arena_strdup(&events->strings, *texts[i]));
	TRY_ALLOC(vector_push(&events->all, (struct ingest_event){ .row = copy }));
	*ret = (uint32_t)events->all.count;
	return trace_writer_add(writer, TRACE_EVENTS, &copy, NULL);
}

struct error *event_table_redefine(const struct event_table *events, struct trace_writer *writer)
{
	vector_for_each(event, &events->all)
		TRY(trace_writer_add(writer, TRACE_EVENTS, &event->row, NULL));
	return NULL;
}
