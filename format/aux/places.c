#include "format/aux/places.h"

#include "common/base/text.h"

#define CACHED_PLACES 16384

struct error *places_init(struct places *places, struct trace *trace, const struct machine *machine,
			  const struct code_source *code)
{
	*places = (struct places){ .trace = trace, .machine = machine, .code = code };
	TRY_ALLOC(places->cache = calloc(CACHED_PLACES, sizeof(*places->cache)));
	return NULL;
}

void places_deinit(struct places *places)
{
	free(places->cache);
	intern_table_deinit(&places->frames);
	vector_deinit(&places->frame_ids);
	map_deinit(&places->stacks);
	intern_table_deinit(&places->names);
	intern_table_deinit(&places->families);
	error_destroy(places->err);
}

bool places_check(struct places *places, bool succeeded)
{
	if (!succeeded && !places->err)
		places->err = error_no_memory();
	return succeeded;
}

static void find_function(struct places *places, struct place *place)
{
	uint32_t module = place->mapping->module;
	uint64_t offset =
		machine_module_offset(places->machine, place->mapping, place->runtime_addr);
	struct code_function found = { 0 };
	place->function.module = module;
	if (!places->err)
		places->err =
			places->code->find_function(places->code->context, module, offset, &found);
	if (!found.size)
		return;
	const char *cold = strstr(found.name, ".cold");
	size_t stem = cold ? (size_t)(cold - found.name) : strlen(found.name);
	/* Static functions can share a name, but only a jump between the two would confuse them. */
	uint32_t name, family;
	if (!places_check(places, intern(&places->names, span_of(found.name, stem), &name)))
		return;
	const uint64_t key[] = { map_pair(module, name), stem ? 0 : found.offset };
	if (!places_check(places, intern(&places->families, span_of(key, sizeof(key)), &family)))
		return;
	place->function = (struct function_range){
		.start = place->runtime_addr - (offset - found.offset),
		.size = MIN(found.size, UINT32_MAX),
		.module = module,
		.family = family + 1,
		.is_cold = cold != NULL,
		.resumes_unwinding = text_starts_with(found.name, "_Unwind_Resume") &&
				     !text_starts_with(found.name, "_Unwind_Resume_or_Rethrow"),
	};
}

struct place *places_find(struct places *places, const struct space_view *view,
			  uint64_t runtime_addr)
{
	struct place *place = &places->cache[hash_word(runtime_addr) % CACHED_PLACES];
	if (place->runtime_addr == runtime_addr && place->space_id == view->id)
		return place;
	const struct trace_mapping *mapping =
		machine_find_mapping(places->machine, view, runtime_addr);
	if (place->runtime_addr != runtime_addr || place->mapping != mapping) {
		*place = (struct place){ .runtime_addr = runtime_addr, .mapping = mapping };
		if (mapping)
			find_function(places, place);
	}
	place->space_id = view->id;
	return place;
}

static uint32_t add_frame(struct places *places, const struct place *place, bool is_return)
{
	struct trace_frame frame = { .flags = is_return ? FRAME_RETURN : 0,
				     .offset = place->runtime_addr };
	if (place->mapping) {
		frame.module = place->mapping->module;
		frame.slot = place->mapping->slot;
		frame.offset = machine_module_offset(places->machine, place->mapping, frame.offset);
	}
	const uint64_t key[] = { map_pair(frame.module, frame.slot), frame.offset, frame.flags };
	uint32_t index;
	if (places->err ||
	    !places_check(places, intern(&places->frames, span_of(key, sizeof(key)), &index)))
		return 0;
	if (index == places->frame_ids.count &&
	    !places_check(places, vector_push(&places->frame_ids, places->trace->frames.count) &&
					  vector_push(&places->trace->frames, frame)))
		return 0;
	return places->frame_ids.items[index];
}

uint32_t places_frame(struct places *places, const struct space_view *view, uint64_t runtime_addr,
		      bool is_return)
{
	if (!runtime_addr)
		return 0;
	struct place *place = places_find(places, view, runtime_addr);
	if (!place->frames[is_return])
		place->frames[is_return] = add_frame(places, place, is_return);
	return place->frames[is_return];
}

uint32_t places_stack(struct places *places, uint32_t caller, uint32_t frame)
{
	if (!frame)
		return caller;
	uint64_t *id = map_slot(&places->stacks, map_pair(caller, frame));
	if (!places_check(places, id != NULL))
		return 0;
	if (!*id && places_check(places, vector_push(&places->trace->stacks,
						     (struct trace_stack){ caller, frame })))
		*id = places->trace->stacks.count - 1;
	return *id;
}
