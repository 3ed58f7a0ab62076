#include "format/ingest/regions.h"

#include <xxhash.h>

/* A program that never ends its regions must not grow the recorder. */
#define MAX_TOO_DEEP 4096

static uint64_t hash_of_name(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

/* Its end must be known for its own, and not be taken for that of a namesake further out. */
static struct error *begin_too_deep(struct region_stack *regions, const char *name)
{
	if (regions->too_deep.count == MAX_TOO_DEEP)
		return NULL;
	uint64_t *open = map_slot(&regions->too_deep, hash_of_name(name));
	TRY_ALLOC(open);
	++*open;
	return NULL;
}

static bool end_too_deep(struct region_stack *regions, const char *name)
{
	uint64_t *open = map_find(&regions->too_deep, hash_of_name(name));
	if (open && --*open == 0)
		map_remove(&regions->too_deep, hash_of_name(name));
	return open != NULL;
}

void region_stack_deinit(struct region_stack *regions)
{
	vector_for_each(name, &regions->names)
		free(*name);
	vector_deinit(&regions->names);
	map_deinit(&regions->too_deep);
	*regions = (struct region_stack){ 0 };
}

struct error *region_stack_begin(struct region_stack *regions, const char *name)
{
	if (regions->names.count == TRACE_MAX_REGION_DEPTH)
		return begin_too_deep(regions, name);
	regions->id = 0;
	AUTO_FREE char *copy = strdup(name);
	TRY_ALLOC(copy && vector_push(&regions->names, take_ptr(&copy)));
	return NULL;
}

struct error *region_stack_end(struct region_stack *regions, const char *name)
{
	if (regions->too_deep.count && end_too_deep(regions, name))
		return NULL;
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
