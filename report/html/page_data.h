/* Writes a page as the JSON that page/profile.js reads. */
#pragma once

#include "report/html/page.h"
#include "report/text/view_table.h"

/* Writes the page's tables as members of the open object. `trace` has the events' notices. */
MUST_CHECK struct error *page_put_json(const struct page *page, const struct trace *trace,
				       struct json_writer *json);

/* Puts text that is spelled as in a terminal; only `keep_lines` lets line breaks through. */
MUST_CHECK struct error *page_put_text(struct json_writer *json, const char *key, const char *text,
				       bool keep_lines);

/* The same for a name. One that is long becomes a pair: the whole name, and a folded one. */
MUST_CHECK struct error *page_put_name(struct json_writer *json, const char *key, const char *name);

/* In page_tables.c: one element of the open array. It leaves out the warnings that are `known`. */
MUST_CHECK struct error *page_put_table(const struct page *page, const struct view_table *table,
					const struct warnings *known, struct json_writer *json);
