/* What the page of a profile and that of a comparison share: the frame around their data. */
#pragma once

#include "report/html/page_data.h"

/* Starts the document and `json`, and leaves the object of its data open. */
MUST_CHECK struct error *document_begin(struct json_writer *json, FILE *out,
					const struct page *page, const struct trace *trace,
					const struct warnings *warnings);
void document_end(struct json_writer *json);

/* A labelled line, as an element of the open array. One without a value is left out. */
MUST_CHECK struct error *document_put_fact(struct json_writer *json, const char *label,
					   const char *value);
MUST_CHECK struct error *document_put_routine_facts(struct json_writer *json,
						    const struct warnings *warnings);
MUST_CHECK struct error *document_put_filters(struct json_writer *json, const struct input *input);
