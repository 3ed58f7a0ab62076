/* Writes the page's tables as the JSON that page/profile.js reads. */
#include "common/cli/escape.h"
#include "report/html/page.h"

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

/* Opens an object whose first member is a text from the page's table. */
static struct error *begin_named(const struct page *page, struct json_writer *json, const char *key,
				 uint32_t text)
{
	json_begin_object(json, NULL);
	return page_put_text(json, key, intern_text(&page->texts, text), false);
}

static struct error *put_events(const struct page *page, struct json_writer *json)
{
	json_begin_array(json, "events");
	vector_for_each(event, &page->events) {
		json_begin_object(json, NULL);
		TRY(page_put_text(json, "name", event->name, false));
		json_put_string(json, "unit", unit_spelling(event->unit)->name);
		json_put_bool(json, "hasStacks", event->has_stacks);
		json_put_bool(json, "isWait", event->is_wait);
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
		json_end_object(json);
	}
	json_end_array(json);

	json_begin_array(json, "functions");
	for (uint32_t id = 0; id < page->functions.keys.count; id++) {
		const struct page_function *function = page_key(&page->functions, id);
		TRY(begin_named(page, json, "name", function->name));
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
		TRY(begin_named(page, json, "name", thread->name));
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

static struct error *put_lines(const struct page *page, struct json_writer *json)
{
	json_begin_array(json, "lines");
	for (uint32_t id = 0; id < page->lines.keys.count; id++) {
		const struct page_line *line = page_key(&page->lines, id);
		const char *text = id < page->line_texts.count ? page->line_texts.items[id] : NULL;
		TRY(begin_named(page, json, "file", line->file));
		json_put_u64(json, "line", line->line);
		TRY(page_put_text(json, "text", text ?: "", false));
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

	for (uint32_t id = 0; id < page->sites.keys.count; id++) {
		const struct page_site *site = page_key(&page->sites, id);
		pack_number(&packed, site->event);
		pack_number(&packed, site->thread);
		pack_number(&packed, site->node);
		pack_number(&packed, site->node - site->charged_node);
		pack_number(&packed, site->line);
	}
	return put_and_clear(json, "sites", &packed);
}

static struct error *put_slices(const struct page *page, struct json_writer *json)
{
	AUTO_BUFFER struct buffer packed = { 0 };
	size_t next = 0;
	json_put_u64(json, "startNs", page->start_ns);
	json_put_u64(json, "sliceNs", page->slice_ns);
	json_begin_array(json, "slices");
	for (uint32_t slice = 0; slice < page->slice_count; slice++) {
		uint32_t previous_site = 0;
		for (; next < page->cells.count && page->cells.items[next].slice == slice; next++) {
			const struct page_cell *cell = &page->cells.items[next];
			pack_number(&packed, cell->site - previous_site);
			pack_number(&packed, cell->samples);
			pack_number(&packed, cell->period);
			previous_site = cell->site;
		}
		TRY(put_and_clear(json, NULL, &packed));
	}
	json_end_array(json);
	return NULL;
}

struct error *page_put_json(const struct page *page, struct json_writer *json)
{
	TRY(put_events(page, json));
	TRY(put_functions(page, json));
	TRY(put_threads(page, json));
	TRY(put_lines(page, json));
	TRY(put_tree(page, json));
	return put_slices(page, json);
}
