#include "format/ingest/state.h"

/* A program that never ends its regions must not grow the recorder. */
#define MAX_REGION_DEPTH 256

struct error *regions_apply(struct ingest *ingest, const struct kernel_record *record)
{
	struct thread *thread;
	TRY(task_table_thread(&ingest->tasks, record->origin.pid, record->origin.tid, &thread));
	AUTO_FREE char *name = strndup((const char *)record->body.data, record->body.size);
	TRY_ALLOC(name);
	thread->region_id = 0;
	if (record->type == RECORD_REGION_BEGIN) {
		if (thread->regions.count < MAX_REGION_DEPTH)
			TRY_ALLOC(vector_push(&thread->regions, take_ptr(&name)));
		return NULL;
	}
	/* Regions that overlap end out of turn; an end without a beginning is ignored. */
	for (size_t i = thread->regions.count; i--;) {
		if (strcmp(thread->regions.items[i], name) == 0) {
			free(thread->regions.items[i]);
			TRY_ALLOC(vector_splice(&thread->regions, i, 1, 0));
			break;
		}
	}
	return NULL;
}

struct error *regions_id(struct ingest *ingest, struct thread *thread, uint32_t *ret)
{
	if (!thread->region_id) {
		vector_for_each(name, &thread->regions)
			TRY(dictionary_region(&ingest->dictionary, thread->region_id, *name,
					      &thread->region_id));
	}
	*ret = thread->region_id;
	return NULL;
}
