#include "format/ingest/regions.h"

/* A program that never ends its regions must not grow the recorder. */
#define MAX_REGION_DEPTH 256

void region_stack_deinit(struct region_stack *regions)
{
	vector_for_each(name, &regions->names)
		free(*name);
	vector_deinit(&regions->names);
	*regions = (struct region_stack){ 0 };
}

struct error *region_stack_begin(struct region_stack *regions, const char *name)
{
	if (regions->names.count == MAX_REGION_DEPTH)
		return NULL;
	regions->id = 0;
	AUTO_FREE char *copy = strdup(name);
	TRY_ALLOC(copy && vector_push(&regions->names, take_ptr(&copy)));
	return NULL;
}

struct error *region_stack_end(struct region_stack *regions, const char *name)
{
	regions->id = 0;
	for (size_t i = regions->names.count; i--;) {
		char *open = regions->names.items[i];
		if (strcmp(open, name) == 0) {
			TRY_ALLOC(vector_splice(&regions->names, i, 1, 0));
			free(open);
			break;
		}
	}
	return NULL;
}

struct error *region_stack_id(struct region_stack *regions, struct dictionary *dictionary,
			      uint32_t *ret)
{
	if (!regions->id) {
		vector_for_each(name, &regions->names)
			TRY(dictionary_region(dictionary, regions->id, *name, &regions->id));
	}
	*ret = regions->id;
	return NULL;
}
