#include "report/html/page_data.h"

#include "common/cli/escape.h"
#include "common/cli/name_fold.h"
#include "report/aggregate/wait_keys.h"

#define TAB_COLUMNS 4
/* A longer name is folded, from this depth of brackets outwards, until it is no longer. */
#define LONGEST_WHOLE_NAME 56
#define DEEPEST_FOLD 3

/* Five bits a character, from '?' on; the sixth bit says that more follow. */
static void pack_number(struct buffer *out, uint64_t value)
{
	for (; value >= 32; value >>= 5)
		buffer_put_u8(out, '?' + 32 + (value & 31));
	buffer_put_u8(out, '?' + value);
}

static struct error *put_and_clear(struct json_writer *json, const char *key, struct buffer *text)
{
	json_put_string(json, key, buffer_text(text));
	buffer_clear(text);
	return buffer_check(text);
}

struct error *page_put_text(struct json_writer *json, const char *key, const char *text,
			    bool keep_lines)
{
	AUTO_BUFFER struct buffer safe = { 0 };
	AUTO_FREE char *copy = strdup(text);
	TRY_ALLOC(copy);
	for (char *rest = copy; rest;) {
		escape_text(&safe, strsep(&rest, keep_lines ? "\n" : ""), NULL);
		if (rest)
			buffer_put_u8(&safe, '\n');
	}
	return put_and_clear(json, key, &safe);
}

struct error *page_put_name(struct json_writer *json, const char *key, const char *name)
{
	AUTO_BUFFER struct buffer folded = { 0 };
	buffer_put_text(&folded, name);
	for (int depth = DEEPEST_FOLD; depth >= 0 && folded.size > LONGEST_WHOLE_NAME; depth--) {
		buffer_clear(&folded);
		name_fold(&folded, name, depth, "…");
	}
	TRY(buffer_check(&folded));
	if (strcmp(buffer_text(&folded), name) == 0)
		return page_put_text(json, key, name, false);
	json_begin_array(json, key);
	TRY(page_put_text(json, NULL, name, false));
	TRY(page_put_text(json, NULL, buffer_text(&folded), false));
	json_end_array(json);
	return NULL;
}

/* Opens an object whose first member is a text from the page's table. */
static struct error *begin_named(const struct page *page, struct json_writer *json, const char *key,
				 uint32_t text)
{
	json_begin_object(json, NULL);
	return page_put_text(json, key, intern_text(&page->texts, text), false);
}

static struct error *put_events(const struct page *page, const struct trace *trace,
				struct json_writer *json)
{
	json_begin_array(json, "events");
	vector_for_each(event, &page->events) {
		json_begin_object(json, NULL);
		TRY(page_put_text(json, "name", event->name, false));
		json_put_string(json, "unit", unit_spelling(event->unit)->name);
		json_put_string(json, "suffix", event->suffix ?: "");
		json_put_string(json, "kind", event->kind ?: "other");
		json_put_double(json, "margin", event->margin);
		json_put_bool(json, "hasStacks", event->has_stacks);
		json_begin_array(json, "warnings");
		for (size_t i = event->first_notice; i < event->end_notice; i++)
			TRY(page_put_text(json, NULL, trace->notices.items[i].text, true));
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}

static struct error *put_functions(const struct page *page, struct json_writer *json)
{
	json_begin_array(json, "binaries");
	for (uint32_t id = 0; id < page->binaries.keys.count; id++) {
		const struct page_binary *binary = page_key(&page->binaries, id);
		TRY(begin_named(page, json, "name", binary->name));
		json_put_bool(json, "kernel", binary->kernel);
		json_put_bool(json, "managed", binary->managed);
		json_end_object(json);
	}
	json_end_array(json);

	json_begin_array(json, "functions");
	for (uint32_t id = 0; id < page->functions.keys.count; id++) {
		const struct page_function *function = page_key(&page->functions, id);
		json_begin_object(json, NULL);
		TRY(page_put_name(json, "name", intern_text(&page->texts, function->name)));
		json_put_i64(json, "binary",
			     function->binary == PAGE_NO_BINARY ? -1 : (int64_t)function->binary);
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}

static bool has_several_hosts(const struct page *page)
{
	for (uint32_t id = 1; id < page->threads.keys.count; id++) {
		const struct page_thread *first = page_key(&page->threads, 0);
		const struct page_thread *thread = page_key(&page->threads, id);
		if (thread->host != first->host)
			return true;
	}
	return false;
}

static struct error *put_threads(const struct page *page, struct json_writer *json)
{
	AUTO_BUFFER struct buffer label = { 0 };
	bool with_hosts = has_several_hosts(page);
	json_begin_array(json, "threads");
	for (uint32_t id = 0; id < page->threads.keys.count; id++) {
		const struct page_thread *thread = page_key(&page->threads, id);
		TRY(begin_named(page, json, "name", page->thread_labels.items[id].name));
		json_put_u64(json, "pid", page->thread_labels.items[id].pid);
		json_put_u64(json, "tid", thread->tid == TRACE_NONE ? 0 : thread->tid);
		if (with_hosts) {
			escape_text(&label, intern_text(&page->texts, thread->host), NULL);
			buffer_put_u8(&label, ' ');
		}
		if (thread->tid != TRACE_NONE)
			buffer_printf(&label, "%u", thread->tid);
		TRY(put_and_clear(json, "id", &label));
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}

static struct error *put_source(struct json_writer *json, const char *text)
{
	uint64_t indentation = 0;
	for (; *text == ' ' || *text == '\t'; text++)
		indentation += *text == ' ' ? 1 : TAB_COLUMNS - indentation % TAB_COLUMNS;
	json_put_u64(json, "indent", indentation);
	return page_put_text(json, "text", text, false);
}

static struct error *put_lines(const struct page *page, struct json_writer *json)
{
	json_begin_array(json, "lines");
	for (uint32_t id = 0; id < page->lines.keys.count; id++) {
		const struct page_line *line = page_key(&page->lines, id);
		const char *text = id < page->line_texts.count ? page->line_texts.items[id] : NULL;
		TRY(begin_named(page, json, "file", line->file));
		json_put_u64(json, "line", line->line);
		if (text)
			TRY(put_source(json, text));
		json_end_object(json);
	}
	json_end_array(json);
	return NULL;
}

static struct error *put_tree(const struct page *page, struct json_writer *json)
{
	AUTO_BUFFER struct buffer packed = { 0 };
	for (uint32_t id = 1; id < page->nodes.keys.count; id++) {
		const struct page_node *node = page_key(&page->nodes, id);
		pack_number(&packed, id - node->caller);
		pack_number(&packed, node->function);
		pack_number(&packed, node->inlined);
	}
	TRY(put_and_clear(json, "nodes", &packed));

	json_put_u64(json, "frameKinds", frame_switch_count(&page->frames));
	for (uint32_t id = 0; id < page->sites.keys.count; id++) {
		const struct page_site *site = page_key(&page->sites, id);
		pack_number(&packed, site->event);
		pack_number(&packed, site->thread);
		pack_number(&packed, site->reason);
		for (size_t kind = 0; kind < frame_switch_count(&page->frames); kind++) {
			const struct page_place *place = &site->places[kind];
			pack_number(&packed, place->node);
			pack_number(&packed, place->node - place->charged_node);
			pack_number(&packed, place->line);
		}
	}
	return put_and_clear(json, "sites", &packed);
}

/* One wait fills the slice. A server's idle threads have hardly any other cells. */
static bool is_filled(const struct page *page, const struct page_cell *cell)
{
	return !cell->samples && cell->continued == 1 && cell->period == page->slices.step_ns;
}

struct filled_run {
	uint32_t first_slice;
	uint32_t count;
};

static void pack_run(struct buffer *out, uint32_t site, struct filled_run run)
{
	if (!run.count)
		return;
	pack_number(out, site);
	pack_number(out, run.first_slice);
	pack_number(out, run.count);
}

static struct error *put_filled_runs(const struct page *page, struct json_writer *json)
{
	AUTO_BUFFER struct buffer packed = { 0 };
	AUTO_VECTOR VECTOR(struct filled_run) latest = { 0 };
	TRY_ALLOC(vector_resize(&latest, page->sites.keys.count));
	vector_for_each(cell, &page->cells) {
		struct filled_run *run = &latest.items[cell->site];
		if (!is_filled(page, cell))
			continue;
		if (run->first_slice + run->count != cell->slice) {
			pack_run(&packed, cell->site, *run);
			*run = (struct filled_run){ cell->slice, 0 };
		}
		run->count++;
	}
	for (uint32_t site = 0; site < latest.count; site++)
		pack_run(&packed, site, latest.items[site]);
	return put_and_clear(json, "filled", &packed);
}

/* With `continued` it writes those counts, where there are any, in place of the amounts. */
static struct error *put_cells(const struct page *page, const char *key, enum cell_list list,
			       bool continued, struct json_writer *json)
{
	AUTO_BUFFER struct buffer packed = { 0 };
	size_t next = 0;
	while (next < page->cells.count && page->cells.items[next].list < list)
		next++;
	json_begin_array(json, key);
	for (uint32_t slice = 0; slice < page->slices.count; slice++) {
		uint32_t previous_site = 0;
		for (; next < page->cells.count && page->cells.items[next].list == list &&
		       page->cells.items[next].slice == slice;
		     next++) {
			const struct page_cell *cell = &page->cells.items[next];
			if (is_filled(page, cell) || (continued && !cell->continued))
				continue;
			pack_number(&packed, cell->site - previous_site);
			pack_number(&packed, continued ? cell->continued : cell->samples);
			if (!continued)
				pack_number(&packed, cell->period);
			previous_site = cell->site;
		}
		TRY(put_and_clear(json, NULL, &packed));
	}
	json_end_array(json);
	return NULL;
}

static struct error *put_heap(const struct page *page, struct json_writer *json)
{
	if (!page->live_bytes.count)
		return NULL;
	json_begin_object(json, "heap");
	TRY(put_cells(page, "allocated", CELLS_ALLOCATED, false, json));
	TRY(put_cells(page, "freed", CELLS_FREED, false, json));
	TRY(put_cells(page, "left", CELLS_LEFT, false, json));
	AUTO_BUFFER struct buffer packed = { 0 };
	vector_for_each(bytes, &page->live_bytes)
		pack_number(&packed, *bytes);
	TRY(put_and_clear(json, "most", &packed));
	json_end_object(json);
	return NULL;
}

static struct error *put_states(const struct page *page, struct json_writer *json)
{
	AUTO_BUFFER struct buffer packed = { 0 };
	vector_for_each(track, &page->states.tracks) {
		vector_for_each(run, &track->runs) {
			pack_number(&packed, track->thread);
			pack_number(&packed, run->first_slice);
			pack_number(&packed, run->slice_count);
			for (size_t state = 0; state < THREAD_EXITED; state++)
				pack_number(&packed, run->time_ns[state]);
		}
	}
	json_put_bool(json, "lacksWakeUps", page->states.lacks_wake_ups);
	return put_and_clear(json, "states", &packed);
}

static struct error *put_waits(const struct page *page, struct json_writer *json)
{
	json_begin_array(json, "reasons");
	for (uint32_t id = 0; id < page->reasons.keys.count; id++) {
		const struct page_reason *reason = page_key(&page->reasons, id);
		json_begin_object(json, NULL);
		for (size_t i = 0; i < PAGE_REASON_KEYS; i++) {
			const char *value = intern_text(&page->texts, reason->values[i]);
			TRY(page_put_name(json, sort_key_name(&page_reason_keys, i),
					  wait_value_shown(value)));
		}
		json_end_object(json);
	}
	json_end_array(json);

	AUTO_BUFFER struct buffer packed = { 0 };
	vector_for_each(wait, &page->waits) {
		pack_number(&packed, wait->thread);
		pack_number(&packed, wait->reason);
		pack_number(&packed, wait->waker);
		pack_number(&packed, wait->is_partial);
		pack_number(&packed, page_time(page, wait->start_ns));
		pack_number(&packed, wait->length_ns);
	}
	return put_and_clear(json, "waits", &packed);
}

struct error *page_put_json(const struct page *page, const struct trace *trace,
			    struct json_writer *json)
{
	TRY(put_events(page, trace, json));
	TRY(put_functions(page, json));
	TRY(put_threads(page, json));
	TRY(put_lines(page, json));
	TRY(put_tree(page, json));
	json_put_u64(json, "startNs", page_time(page, page->slices.start_ns));
	json_put_u64(json, "sliceNs", page->slices.step_ns);
	TRY(put_cells(page, "slices", CELLS_SAMPLED, false, json));
	TRY(put_cells(page, "continued", CELLS_SAMPLED, true, json));
	TRY(put_filled_runs(page, json));
	TRY(put_heap(page, json));
	TRY(put_states(page, json));
	return put_waits(page, json);
}
