/* The source text on a page. A page is made to be shared, so it quotes the hottest lines only. */
#include "report/annotate/sources.h"
#include "report/html/page.h"

#define MOST_HOT_LINES 500
/* How many lines are quoted before and after each of those. */
#define CONTEXT_LINES 4

struct line_heat {
	uint32_t line;
	/* Its shares of each event, added up. */
	double share;
};

typedef VECTOR(struct line_heat) heat_vector;

static int compare_heat(const void *left, const void *right)
{
	const struct line_heat *a = left, *b = right;
	return COMPARE(b->share, a->share) ?: COMPARE(a->line, b->line);
}

static struct error *measure_heat(const struct page *page, heat_vector *ret)
{
	AUTO_VECTOR u64_vector totals = { 0 };
	TRY_ALLOC(vector_resize(ret, page->lines.keys.count) &&
		  vector_resize(&totals, page->events.count));
	vector_for_each(cell, &page->cells) {
		const struct page_site *site = page_key(&page->sites, cell->site);
		totals.items[site->event] += cell->period + cell->samples;
	}
	vector_for_each(cell, &page->cells) {
		const struct page_site *site = page_key(&page->sites, cell->site);
		for (size_t kind = 0; kind < frame_switch_count(&page->frames); kind++) {
			uint32_t line = site->places[kind].line;
			ret->items[line].line = line;
			ret->items[line].share += line ? percent_of(cell->period + cell->samples,
								    totals.items[site->event])
						       : 0;
		}
	}
	vector_sort(ret, compare_heat);
	return NULL;
}

static struct error *quote_around(struct page *page, struct sources *sources, struct page_line hot)
{
	const struct source_file *file;
	const struct binary *binary = NULL;
	TRY(error_only_shortage(
		symbolizer_binary(sources->input->symbolizer, hot.module, &binary)));
	TRY(sources_find(sources, hot.module, binary, intern_text(&page->texts, hot.file), &file));
	struct page_line line = hot;
	line.line -= MIN(hot.line - 1, CONTEXT_LINES);
	for (; line.line && line.line <= (uint64_t)hot.line + CONTEXT_LINES; line.line++) {
		const char *text = source_file_line(file, line.line);
		uint32_t id;
		if (!text)
			continue;
		TRY_ALLOC(INTERN_KEY(&page->lines, line, &id) &&
			  vector_resize(&page->line_texts, page->lines.keys.count));
		page->line_texts.items[id] = text;
	}
	return NULL;
}

struct error *page_quote_source(struct page *page, struct sources *sources)
{
	AUTO_VECTOR heat_vector heat = { 0 };
	TRY(measure_heat(page, &heat));
	for (size_t i = 0; i < MIN(heat.count, MOST_HOT_LINES) && heat.items[i].share > 0; i++) {
		const struct page_line *line = page_key(&page->lines, heat.items[i].line);
		TRY(quote_around(page, sources, *line));
	}
	return NULL;
}
