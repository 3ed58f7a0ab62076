#include "report/html/document.h"

#include "config.h"

static const uint8_t document[] = {
#include "report/html/page_html.inc"
	0
};

static const uint8_t style[] = {
#include "report/html/page_css.inc"
};

static const uint8_t script[] = {
#include "report/html/page_js.inc"
};

#define STYLE_MARK "@style@\n"
#define DATA_MARK "@profile@\n"
#define SCRIPT_MARK "@script@\n"

/* Writes the part of the document between two marks. NULL stands for either end. */
static void write_between(FILE *out, const char *first_mark, const char *second_mark)
{
	const char *text = (const char *)document;
	const char *start = first_mark ? strstr(text, first_mark) + strlen(first_mark) : text;
	const char *end = second_mark ? strstr(start, second_mark) : start + strlen(start);
	fwrite(start, 1, end - start, out);
}

struct error *document_put_fact(struct json_writer *json, const char *label, const char *value)
{
	if (!value || !*value)
		return NULL;
	json_begin_object(json, NULL);
	json_put_string(json, "label", label);
	TRY(page_put_text(json, "value", value, false));
	json_end_object(json);
	return NULL;
}

struct error *document_put_filters(struct json_writer *json, const struct input *input)
{
	AUTO_BUFFER struct buffer filters = { 0 };
	filter_describe(&input->filter, &filters);
	if (input->options->frames != FRAMES_ALL)
		buffer_printf(&filters, "%s--frames %s", filters.size ? " " : "",
			      frame_kind_names[input->options->frames]);
	TRY(document_put_fact(json, "Filters", buffer_text(&filters)));
	return buffer_check(&filters);
}

struct error *document_put_routine_facts(struct json_writer *json, const struct warnings *warnings)
{
	vector_for_each(warning, &warnings->all) {
		if (warning->is_routine)
			TRY(document_put_fact(json, "Event", warning->text));
	}
	return NULL;
}

static const char *trace_title(const struct trace *trace)
{
	return trace_property(trace, 0, PROPERTY_TARGET)
		       ?: text_base_name(trace->recordings.items[0].path);
}

struct error *document_begin(struct json_writer *json, FILE *out, const struct page *page,
			     const struct trace *trace, const struct warnings *warnings)
{
	write_between(out, NULL, STYLE_MARK);
	fwrite(style, 1, sizeof(style), out);
	write_between(out, STYLE_MARK, DATA_MARK);
	*json = (struct json_writer){ .out = out, .line_depth = 1, .for_html = true };
	json_begin_object(json, NULL);
	json_put_string(json, "generator", "pmrec " PMREC_VERSION);
	TRY(page_put_text(json, "title", trace_title(trace), false));
	json_begin_array(json, "warnings");
	vector_for_each(warning, &warnings->all) {
		if (!warning->is_routine)
			TRY(page_put_text(json, NULL, warning->text, true));
	}
	json_end_array(json);
	return page_put_json(page, trace, json);
}

void document_end(struct json_writer *json)
{
	json_end_object(json);
	write_between(json->out, DATA_MARK, SCRIPT_MARK);
	fwrite(script, 1, sizeof(script), json->out);
	write_between(json->out, SCRIPT_MARK, NULL);
}
