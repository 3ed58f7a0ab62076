/*
 * pprof's profile.proto. A location is one frame with its inlined calls, and a mapping is one
 * binary, at the address where it was first mapped.
 */
#include <ctype.h>
#include <sys/mman.h>

#include "common/cli/escape.h"
#include "report/export/functions.h"
#include "report/input/recording_time.h"

enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_DROP_FRAMES,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_SAMPLE_TYPE,
};

enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LOCATION_LINE = 4
};
enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

struct placement {
	/* The mapping's id; 0 while no location needs it. */
	uint64_t id;
	/* Added to an offset in the module, it gives an address. */
	uint64_t bias;
	/* Offsets. `end` is 0 until one is known. */
	uint64_t start;
	uint64_t end;
};

struct pprof {
	const struct input *input;
	const struct trace *trace;
	FILE *out;
	struct intern_table strings;
	/* Frames to locations, and functions with their files to functions. */
	struct map locations;
	struct intern_table functions;
	definition_vector definitions;
	VECTOR(struct placement) placements;
	uint64_t mapping_count;
	/* By event id: the first of its two values in a sample. */
	u32_vector columns;
	uint32_t column_count;
	/* alloc-bytes brings the values of alloc-count with it. */
	bool has_allocated_bytes;
	call_vector stack, calls;
	struct buffer sample, location, message, text;
	bool out_of_memory;
};

static void pprof_deinit(struct pprof *pprof)
{
	intern_table_deinit(&pprof->strings);
	map_deinit(&pprof->locations);
	intern_table_deinit(&pprof->functions);
	vector_deinit(&pprof->definitions);
	vector_deinit(&pprof->placements);
	vector_deinit(&pprof->columns);
	vector_deinit(&pprof->stack);
	vector_deinit(&pprof->calls);
	buffer_deinit(&pprof->sample);
	buffer_deinit(&pprof->location);
	buffer_deinit(&pprof->message);
	buffer_deinit(&pprof->text);
}

static void put_number(struct buffer *out, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	buffer_put_varint(out, field << 3 | WIRE_VARINT);
	buffer_put_varint(out, value);
}

static void put_bytes(struct buffer *out, unsigned int field, struct span bytes)
{
	buffer_put_varint(out, field << 3 | WIRE_BYTES);
	buffer_put_varint(out, bytes.size);
	buffer_put_span(out, bytes);
}

/* Most messages are numbers in fields 1, 2 and so on. This one lasts until the next is made. */
static struct span numbers_message(struct pprof *pprof, const uint64_t *values, size_t count)
{
	buffer_clear(&pprof->message);
	for (size_t i = 0; i < count; i++)
		put_number(&pprof->message, i + 1, values[i]);
	return buffer_span(&pprof->message);
}

#define MESSAGE(pprof, ...)                                       \
	numbers_message(pprof, (const uint64_t[]){ __VA_ARGS__ }, \
			sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

/* The profile's own fields may come in any order, so each goes straight out. */
static void write_bytes(struct pprof *pprof, enum profile_field field, struct span bytes)
{
	buffer_clear(&pprof->text);
	put_bytes(&pprof->text, field, bytes);
	if (!pprof->text.failed)
		fwrite(pprof->text.data, 1, pprof->text.size, pprof->out);
}

static void write_number(struct pprof *pprof, enum profile_field field, uint64_t value)
{
	buffer_clear(&pprof->text);
	put_number(&pprof->text, field, value);
	if (pprof->text.size)
		fwrite(pprof->text.data, 1, pprof->text.size, pprof->out);
}

static uint64_t string_id(struct pprof *pprof, const char *text)
{
	uint32_t id = 0;
	pprof->out_of_memory |= !intern(&pprof->strings, span_of_string(text), &id);
	return id;
}

static uint64_t function_id(struct pprof *pprof, const char *name, const char *mangled,
			    const char *file, uint32_t first_line)
{
	uint64_t key[] = { string_id(pprof, name), string_id(pprof, mangled),
			   string_id(pprof, file), first_line };
	size_t known = pprof->functions.keys.count;
	uint32_t index = 0;
	pprof->out_of_memory |= !intern(&pprof->functions, span_of(key, sizeof(key)), &index);
	if (index == known)
		write_bytes(pprof, PROFILE_FUNCTION,
			    MESSAGE(pprof, index + 1, key[0], key[1], key[2], key[3]));
	return index + 1;
}

static void placement_cover(struct placement *placement, uint64_t start, uint64_t end)
{
	placement->start = placement->end ? MIN(placement->start, start) : start;
	placement->end = MAX(placement->end, end);
}

static struct error *place_modules(struct pprof *pprof)
{
	TRY_ALLOC(vector_resize(&pprof->placements, pprof->trace->modules.count));
	vector_for_each(mapping, &pprof->trace->mappings) {
		struct placement *placement = &pprof->placements.items[mapping->module];
		if (placement->end || (mapping->protection && !(mapping->protection & PROT_EXEC)) ||
		    !module_has_file_offsets(&pprof->trace->modules.items[mapping->module]))
			continue;
		placement->bias = mapping->start - mapping->offset;
		placement_cover(placement, mapping->offset, mapping->offset + mapping->size);
	}
	return NULL;
}

static struct error *write_location(struct pprof *pprof, uint32_t frame_id, uint64_t id)
{
	const struct trace_frame *frame = &pprof->trace->frames.items[frame_id];
	uint64_t offset = frame_is_managed(frame) ? 0 : frame_lookup_offset(frame);
	struct placement *placement = &pprof->placements.items[frame->module];
	if (frame->module && !placement->id)
		placement->id = ++pprof->mapping_count;
	placement_cover(placement, offset, offset + 1);
	buffer_clear(&pprof->location);
	buffer_put_span(&pprof->location,
			MESSAGE(pprof, id, placement->id, placement->bias + offset));

	const struct symbolizer *symbolizer = pprof->input->symbolizer;
	pprof->calls.count = 0;
	TRY_ALLOC(export_expand_frame(pprof->input, frame_id, &pprof->calls));
	vector_for_each(call, &pprof->calls) {
		const struct function *function = &symbolizer->functions.items[call->function];
		/*
		 * Go's compiler names a call site by its distance from the function's first line.
		 */
		const struct definition *definition = &pprof->definitions.items[call->function];
		uint64_t written =
			function_id(pprof, function->name, function->mangled, call->file,
				    call->file == definition->file ? definition->first_line : 0);
		put_bytes(&pprof->location, LOCATION_LINE, MESSAGE(pprof, written, call->line));
	}
	write_bytes(pprof, PROFILE_LOCATION, buffer_span(&pprof->location));
	return NULL;
}

static void write_cut_location(struct pprof *pprof, uint64_t id)
{
	uint64_t function = function_id(pprof, CUT_STACK_NAME, CUT_STACK_NAME, NULL, 0);
	buffer_clear(&pprof->location);
	buffer_put_span(&pprof->location, MESSAGE(pprof, id));
	put_bytes(&pprof->location, LOCATION_LINE, MESSAGE(pprof, function));
	write_bytes(pprof, PROFILE_LOCATION, buffer_span(&pprof->location));
}

#define CUT_FRAME UINT64_MAX

static struct error *put_location(struct pprof *pprof, uint64_t frame, struct buffer *out)
{
	uint64_t *id = map_slot(&pprof->locations, frame);
	TRY_ALLOC(id);
	if (!*id) {
		*id = pprof->locations.count;
		if (frame == CUT_FRAME)
			write_cut_location(pprof, *id);
		else
			TRY(write_location(pprof, frame, *id));
	}
	buffer_put_varint(out, *id);
	return NULL;
}

static void put_label(struct pprof *pprof, const char *key, const char *text)
{
	uint64_t key_id = string_id(pprof, key);
	uint64_t text_id = string_id(pprof, text);
	if (text_id)
		put_bytes(&pprof->sample, SAMPLE_LABEL, MESSAGE(pprof, key_id, text_id));
}

/* Ids are text too: pprof would show a number as a range, and fleet stores index only text. */
static void put_id_label(struct pprof *pprof, const char *key, uint32_t id)
{
	char text[16];
	snprintf(text, sizeof(text), "%u", id);
	if (id != TRACE_NONE)
		put_label(pprof, key, text);
}

static struct error *write_sample(struct pprof *pprof, const struct sum *sum, struct buffer *packed)
{
	enum heap_measure measure = heap_measure_of(&pprof->trace->events.items[sum->key.event]);
	if (measure == HEAP_ALLOCATED_COUNT && pprof->has_allocated_bytes)
		return NULL;
	TRY_ALLOC(input_expand_stack(pprof->input, sum->key.stack, false, &pprof->stack));
	buffer_clear(packed);
	vector_for_each(call, &pprof->stack)
		TRY(put_location(pprof, call->frame, packed));
	if (input_marks_cut(pprof->input, sum->key.flags))
		TRY(put_location(pprof, CUT_FRAME, packed));
	buffer_clear(&pprof->sample);
	put_bytes(&pprof->sample, SAMPLE_LOCATIONS, buffer_span(packed));

	uint32_t column = pprof->columns.items[sum->key.event];
	buffer_clear(packed);
	buffer_put_zeros(packed, column);
	bool has_objects = measure != HEAP_MEASURES && measure != HEAP_ALLOCATED_COUNT;
	buffer_put_varint(packed, has_objects ? MIN(sum->blocks, INT64_MAX) : sum->samples);
	buffer_put_varint(packed, MIN(sum->period, INT64_MAX));
	buffer_put_zeros(packed, pprof->column_count - column - 2);
	put_bytes(&pprof->sample, SAMPLE_VALUES, buffer_span(packed));

	const struct trace *trace = pprof->trace;
	put_label(pprof, "thread", thread_comm(trace, sum->key.thread));
	put_id_label(pprof, "tid", trace->threads.items[sum->key.thread].tid);
	put_id_label(pprof, "pid", thread_pid(trace, sum->key.thread));
	put_label(pprof, "host", thread_host(trace, sum->key.thread));
	if (sum->key.region)
		put_label(pprof, "region", trace->regions.items[sum->key.region].name);
	write_bytes(pprof, PROFILE_SAMPLE, buffer_span(&pprof->sample));
	return buffer_check(packed);
}

/* Fleet stores know "cpu" by name, and keep colons and slashes for their own syntax. */
static void put_type_name(struct buffer *out, const struct trace_event *event, bool is_first)
{
	if (is_first && event_is_cpu_time(event)) {
		buffer_put_text(out, "cpu");
		return;
	}
	for (const char *c = event->name; *c; c++)
		buffer_put_u8(out, isalnum((unsigned char)*c) ? *c : '_');
}

/* These are the names of Go's heap profiles, by which pprof and the fleet stores know one. */
static void write_heap_types(struct pprof *pprof, uint32_t id)
{
	static const char *const names[HEAP_MEASURES][2] = {
		[HEAP_ALLOCATED_BYTES] = { "alloc_objects", "alloc_space" },
		[HEAP_ALLOCATED_COUNT] = { "alloc_samples", "alloc_objects" },
		[HEAP_LIVE_BYTES] = { "inuse_objects", "inuse_space" },
		[HEAP_PEAK_BYTES] = { "peak_objects", "peak_space" },
	};
	const struct trace_event *event = &pprof->trace->events.items[id];
	const bool_vector *kept = &pprof->input->filter.events;
	enum heap_measure measure = heap_measure_of(event);
	if ((kept->count && !kept->items[id]) ||
	    (measure == HEAP_ALLOCATED_COUNT && pprof->has_allocated_bytes))
		return;
	pprof->has_allocated_bytes |= measure == HEAP_ALLOCATED_BYTES;
	pprof->columns.items[id] = pprof->column_count;
	pprof->column_count += 2;
	uint64_t objects = string_id(pprof, names[measure][0]), count = string_id(pprof, "count");
	uint64_t type = string_id(pprof, names[measure][1]);
	uint64_t unit = string_id(pprof, unit_spelling(event_unit(event))->name);
	write_bytes(pprof, PROFILE_SAMPLE_TYPE, MESSAGE(pprof, objects, count));
	write_bytes(pprof, PROFILE_SAMPLE_TYPE, MESSAGE(pprof, type, unit));
	if (pprof->columns.items[id])
		return;
	uint64_t space = string_id(pprof, "space"), bytes = string_id(pprof, "bytes");
	write_bytes(pprof, PROFILE_PERIOD_TYPE, MESSAGE(pprof, space, bytes));
	write_number(pprof, PROFILE_PERIOD, event->attr.sample_period);
	write_number(pprof, PROFILE_DEFAULT_SAMPLE_TYPE, type);
	/* This would cut the stacks of any other event too, so it is for a heap alone. */
	write_number(pprof, PROFILE_DROP_FRAMES, string_id(pprof, "operator new.*"));
}

static struct error *write_sample_types(struct pprof *pprof, const struct sums *sums)
{
	TRY_ALLOC(vector_resize(&pprof->columns, sums->events.count));
	AUTO_BUFFER struct buffer name = { 0 };
	for (size_t id = 0; id < sums->events.count; id++) {
		const struct event_sum *sum = &sums->events.items[id];
		const struct trace_event *event = &pprof->trace->events.items[id];
		bool is_heaps = heap_measure_of(event) < HEAP_MEASURES;
		if (is_heaps)
			write_heap_types(pprof, id);
		if (is_heaps || !sum->samples)
			continue;
		bool is_first = pprof->column_count == 0;
		pprof->columns.items[id] = pprof->column_count;
		pprof->column_count += 2;

		buffer_clear(&name);
		put_type_name(&name, event, is_first);
		uint64_t type = string_id(pprof, buffer_text(&name));
		buffer_put_text(&name, "_samples");
		uint64_t samples = string_id(pprof, is_first ? "samples" : buffer_text(&name));
		uint64_t count = string_id(pprof, "count");
		uint64_t unit = string_id(pprof, unit_spelling(event_unit(event))->name);
		write_bytes(pprof, PROFILE_SAMPLE_TYPE, MESSAGE(pprof, samples, count));
		write_bytes(pprof, PROFILE_SAMPLE_TYPE, MESSAGE(pprof, type, unit));
		if (is_first) {
			write_bytes(pprof, PROFILE_PERIOD_TYPE, MESSAGE(pprof, type, unit));
			write_number(pprof, PROFILE_PERIOD, sum->period / sum->samples);
			write_number(pprof, PROFILE_DEFAULT_SAMPLE_TYPE, type);
		}
	}
	if (!pprof->column_count)
		write_bytes(pprof, PROFILE_SAMPLE_TYPE,
			    MESSAGE(pprof, string_id(pprof, "samples"), string_id(pprof, "count")));
	return buffer_check(&name);
}

static void write_mappings(struct pprof *pprof, bool programs)
{
	for (size_t id = 1; id < pprof->placements.count; id++) {
		const struct placement *placement = &pprof->placements.items[id];
		const struct trace_module *module = &pprof->trace->modules.items[id];
		bool is_program = module->kind == MODULE_FILE && !strstr(module->name, ".so");
		if (!placement->id || is_program != programs)
			continue;
		uint64_t path =
			string_id(pprof, module->kind == MODULE_FILE ? module->path : module->name);
		uint64_t build_id =
			module->identity.kind == IDENTITY_BUILD_ID
				? string_id(pprof, identity_text(&module->identity).text)
				: 0;
		/* Functions, files, lines and inlined calls are all final: no one need look. */
		write_bytes(pprof, PROFILE_MAPPING,
			    MESSAGE(pprof, placement->id, placement->bias + placement->start,
				    placement->bias + placement->end,
				    module_has_file_offsets(module) ? placement->start : 0, path,
				    build_id, true, true, true, true));
	}
}

/*
 * Each recording's clock counts from its own machine's boot, so only the calendar can join their
 * spans. If one has no date, they are taken to have run side by side.
 */
static struct error *write_times(struct pprof *pprof)
{
	struct time_range dated = { 0 };
	uint64_t longest_ns = 0;
	bool all_are_dated = true;
	for (uint32_t recording = 0; recording < pprof->trace->recordings.count; recording++) {
		struct time_range span;
		TRY(recording_span(pprof->trace, recording, &span));
		if (!span.end_ns)
			continue;
		const struct filter *filter = &pprof->input->filter;
		uint64_t length_ns =
			filter_kept_ns(filter, span.start_ns, span.end_ns - span.start_ns);
		if (!length_ns && filter->times.count)
			continue;
		uint64_t start_ns = recording_wall_ns(pprof->trace, recording,
						      filter_first_kept_ns(filter, span.start_ns));
		time_range_include(&dated, (struct time_range){ start_ns, start_ns + length_ns });
		longest_ns = MAX(longest_ns, length_ns);
		all_are_dated &= start_ns != 0;
	}
	const struct extent *extent = &pprof->input->choice.extent;
	if (input_is_summed(pprof->input))
		dated = (struct time_range){ extent->start_ns, extent->end_ns };
	write_number(pprof, PROFILE_TIME, all_are_dated ? dated.start_ns : 0);
	write_number(pprof, PROFILE_DURATION,
		     all_are_dated ? dated.end_ns - dated.start_ns : longest_ns);
	return NULL;
}

static struct error *write_description(struct pprof *pprof, struct export *export)
{
	TRY(write_times(pprof));
	TRY(warnings_collect(&export->warnings, export->input, &export->sums));
	AUTO_BUFFER struct buffer text = { 0 };
	vector_for_each(warning, &export->warnings.all) {
		buffer_clear(&text);
		buffer_printf(&text, "warning: %.*s", (int)strcspn(warning->text, "\n"),
			      warning->text);
		write_number(pprof, PROFILE_COMMENT, string_id(pprof, buffer_text(&text)));
	}
	return buffer_check(&text);
}

struct error *export_pprof(struct export *export, FILE *out)
{
	struct input *input = export->input;
	AUTO(pprof_deinit)
	struct pprof pprof = { .input = input, .trace = input->trace, .out = out };
	TRY(export_resolve_definitions(export, &pprof.definitions));
	string_id(&pprof, "");
	TRY(place_modules(&pprof));
	TRY(write_sample_types(&pprof, &export->sums));
	AUTO_BUFFER struct buffer scratch = { 0 };
	vector_for_each(sum, &export->sums.all)
		TRY(write_sample(&pprof, sum, &scratch));
	/* pprof takes the first mapping for the main program. */
	write_mappings(&pprof, true);
	write_mappings(&pprof, false);
	TRY(write_description(&pprof, export));

	for (uint32_t id = 0; id < pprof.strings.keys.count; id++) {
		buffer_clear(&scratch);
		escape_text(&scratch, intern_text(&pprof.strings, id), NULL);
		write_bytes(&pprof, PROFILE_STRING, buffer_span(&scratch));
	}
	TRY_ALLOC(!pprof.out_of_memory && !pprof.sample.failed && !pprof.location.failed &&
		  !pprof.message.failed && !pprof.text.failed);
	return buffer_check(&scratch);
}
