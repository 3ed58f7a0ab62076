/* Files a loaded row in its array, merging the events and modules that are the same. */
#include "format/trace/loader.h"

#define UNKNOWN "[unknown]"

#define APPEND(vector, row, ret)                                     \
	({                                                           \
		*(ret) = (uint32_t)(vector)->count;                  \
		vector_push(vector, row) ? NULL : error_no_memory(); \
	})

struct error *definitions_add_unknown(struct trace *trace)
{
	struct trace_event event = {
		.name = UNKNOWN, .requested = UNKNOWN, .pmu = "", .format = ""
	};
	struct trace_module module = { .path = UNKNOWN, .name = UNKNOWN };
	struct trace_thread thread = { .tid = TRACE_NONE, .comm = UNKNOWN };
	TRY_ALLOC(vector_push(&trace->events, event) && vector_add(&trace->totals) &&
		  vector_push(&trace->modules, module) &&
		  vector_push(&trace->processes, (struct trace_process){ .pid = TRACE_NONE }) &&
		  vector_push(&trace->threads, thread) && vector_add(&trace->frames) &&
		  vector_add(&trace->stacks) &&
		  vector_push(&trace->regions, (struct trace_region){ .name = "" }));
	return NULL;
}

static struct error *index_of_key(struct intern_table *keys, const struct buffer *key,
				  uint32_t *ret)
{
	TRY(buffer_check(key));
	TRY_ALLOC(intern(keys, buffer_span(key), ret));
	++*ret;
	return NULL;
}

/* Two events of one name stay apart within a recording: its second pairs with another's second. */
static struct error *add_event(struct trace *trace, const struct trace_event *event, uint32_t *ret)
{
	struct trace_loader *loader = trace->loader;
	uint32_t name;
	TRY_ALLOC(intern(&loader->event_names, span_of_string(event->name), &name) &&
		  vector_resize(&loader->event_name_uses, loader->event_names.keys.count));
	AUTO_BUFFER struct buffer key = { 0 };
	buffer_put_u32(&key, name);
	buffer_put_u32(&key, loader->event_name_uses.items[name]++);
	TRY(index_of_key(&loader->event_keys, &key, ret));
	if (*ret == trace->events.count)
		TRY_ALLOC(vector_add(&trace->totals) && vector_push(&trace->events, *event));
	return NULL;
}

static struct error *add_module(struct trace *trace, struct trace_module module, uint32_t *ret)
{
	module.identity = identity_of(module.identity.kind,
				      span_of(module.identity.bytes, module.identity.size));
	AUTO_BUFFER struct buffer key = { 0 };
	buffer_put_u32(&key, module.kind);
	buffer_put(&key, &module.identity, sizeof(module.identity));
	/* Runtime addresses, and files that cannot be told apart, hold for one recording only. */
	if (!module_has_file_offsets(&module) || module.identity.kind == IDENTITY_NONE) {
		buffer_put_u32(&key, module.recording);
		buffer_put_u64(&key, module.serial);
	}
	buffer_put_text(&key, module.path);
	TRY(index_of_key(&trace->loader->module_keys, &key, ret));
	if (*ret == trace->modules.count)
		TRY_ALLOC(vector_push(&trace->modules, module));
	trace->modules.items[*ret].flags |= module.flags;
	return NULL;
}

static struct error *add_mapping(struct trace *trace, const struct trace_mapping *mapping)
{
	struct trace_loader *loader = trace->loader;
	TRY_ALLOC(vector_push(&trace->mappings, *mapping));
	if (!module_has_file_offsets(&trace->modules.items[mapping->module]))
		return NULL;
	struct placement_key key = { mapping->process, mapping->module, mapping->slot };
	uint32_t id;
	TRY_ALLOC(intern(&loader->placements, span_of(&key, sizeof(key)), &id));
	if (id == loader->biases.count)
		TRY_ALLOC(vector_push(&loader->biases, mapping->start - mapping->offset));
	return NULL;
}

struct error *definitions_add(struct trace *trace, enum trace_table table,
			      const union trace_row *row, uint32_t *ret)
{
	trace->loader->needs_sorting |= table == TRACE_SYMBOLS || table >= TRACE_LINES;
	switch (table) {
	case TRACE_PROPERTIES:
		return APPEND(&trace->properties, row->property, ret);
	case TRACE_NOTICES:
		return APPEND(&trace->notices, row->notice, ret);
	case TRACE_EVENTS:
		return add_event(trace, &row->event, ret);
	case TRACE_TALLIES:
		if (row->tally.kind < TALLY_KIND_COUNT)
			trace->totals.items[row->tally.event].of[row->tally.kind] +=
				row->tally.amount;
		return NULL;
	case TRACE_MODULES:
		return add_module(trace, row->module, ret);
	case TRACE_PROCESSES:
		return APPEND(&trace->processes, row->process, ret);
	case TRACE_THREADS:
		return APPEND(&trace->threads, row->thread, ret);
	case TRACE_MAPPINGS:
		return add_mapping(trace, &row->mapping);
	case TRACE_FRAMES:
		return APPEND(&trace->frames, row->frame, ret);
	case TRACE_STACKS:
		return APPEND(&trace->stacks, row->stack, ret);
	case TRACE_REGIONS:
		return APPEND(&trace->regions, row->region, ret);
	/* What a lost module held is dropped, or it could name the frames of another lost one. */
	case TRACE_SYMBOLS:
		return row->symbol.module ? APPEND(&trace->symbols, row->symbol, ret) : NULL;
	case TRACE_LINES:
		return row->line.module ? APPEND(&trace->lines, row->line, ret) : NULL;
	case TRACE_CODE:
		return row->code.module ? APPEND(&trace->code, row->code, ret) : NULL;
	case TRACE_SOURCES:
		return APPEND(&trace->sources, row->source, ret);
	default:
		return NULL;
	}
}
