#include "report/text/header.h"

#include "common/cli/escape.h"
#include "common/cli/moment.h"

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

const char *const table_formats[] = { "text", "json", "csv", NULL };
const char *const record_formats[] = { "text", "json", NULL };

void print_styled(const struct terminal *terminal, enum style style, const char *text)
{
	fputs(terminal_style(terminal, style), terminal->out);
	escape_print(terminal->out, text);
	fputs(terminal_style(terminal, STYLE_PLAIN), terminal->out);
}

struct short_text recording_date(const struct trace *trace, uint32_t recording,
				 struct time_range span)
{
	if (!recording_has_wall_clock(trace, recording))
		return (struct short_text){ 0 };
	return text_of_moment(recording_start_wall_ns(trace, recording, span));
}

static struct error *describe_many(const struct trace *trace, struct buffer *details)
{
	AUTO_INTERN_TABLE struct intern_table hosts = { 0 };
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		uint32_t id;
		TRY_ALLOC(intern(&hosts, span_of_string(recording_host(trace, recording)), &id));
	}
	buffer_printf(details, "  %s from %s", count_of(trace->recordings.count, "trace").text,
		      count_of(hosts.keys.count, "host").text);
	return NULL;
}

static struct error *describe_one(const struct trace *trace, struct buffer *details)
{
	struct time_range span;
	TRY(recording_span(trace, 0, &span));
	const char *host = trace_property(trace, 0, PROPERTY_HOST);
	struct short_text date = recording_date(trace, 0, span);
	buffer_printf(details, "  %s", text_of_duration(span.end_ns - span.start_ns).text);
	if (host)
		buffer_printf(details, " on %s", host);
	if (*date.text)
		buffer_printf(details, ", %s", date.text);
	return NULL;
}

void extent_describe(const struct extent *extent, struct buffer *details)
{
	buffer_printf(details, "%s", count_of(extent->traces, "trace").text);
	if (extent->traces)
		buffer_printf(details, " from %s, %.*s to %s", count_of(extent->hosts, "host").text,
			      (int)strlen("2026-03-01 14:30:05"),
			      text_of_moment(extent->start_ns).text,
			      text_of_moment(extent->end_ns).text);
}

struct error *header_print(const struct terminal *terminal, const struct input *input)
{
	const struct trace *trace = input->trace;
	AUTO_BUFFER struct buffer details = { 0 };
	if (input->choice.is_measured) {
		buffer_put_text(&details, "  ");
		extent_describe(&input->choice.extent, &details);
	} else {
		TRY(trace->recordings.count > 1 ? describe_many(trace, &details)
						: describe_one(trace, &details));
	}
	const char *python_rate = trace_property(trace, 0, PROPERTY_PYTHON_FREQUENCY);
	if (python_rate)
		buffer_printf(&details, ", Python threads at %s Hz", python_rate);
	const char *target = trace_property(trace, 0, PROPERTY_TARGET);
	size_t taken = escape_width(buffer_text(&details));
	AUTO_BUFFER struct buffer title = { 0 };
	escape_fit(&title, target ?: trace->recordings.items[0].path,
		   terminal->width ? MAX(terminal->width, taken + 20) - taken : SIZE_MAX);
	print_styled(terminal, STYLE_BOLD, buffer_text(&title));
	print_styled(terminal, STYLE_DIM, buffer_text(&details));
	fputc('\n', terminal->out);
	return error_first(buffer_check(&title), buffer_check(&details));
}

/* Breaks a line between words. `column` is where it starts. */
static void print_wrapped(const struct terminal *terminal, char *line, size_t column)
{
	const size_t indent = 2;
	for (bool first = true; line; first = false) {
		const char *word = strsep(&line, " ");
		size_t width = escape_width(word);
		if (!first && terminal->width && column + 1 + width > terminal->width) {
			fprintf(terminal->out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (!first) {
			fputc(' ', terminal->out);
			column++;
		}
		escape_print(terminal->out, word);
		column += width;
	}
	fputc('\n', terminal->out);
}

struct error *header_print_warnings(const struct terminal *terminal,
				    const struct warnings *warnings)
{
	static const char label[] = "warning: ", indent[] = "  ";
	vector_for_each(warning, &warnings->all) {
		if (!warning->is_routine)
			continue;
		AUTO_FREE char *copy = strdup(warning->text);
		TRY_ALLOC(copy);
		fputs(terminal_style(terminal, STYLE_DIM), terminal->out);
		print_wrapped(terminal, copy, 0);
		fputs(terminal_style(terminal, STYLE_PLAIN), terminal->out);
	}
	vector_for_each(warning, &warnings->all) {
		if (warning->is_routine)
			continue;
		AUTO_FREE char *copy = strdup(warning->text);
		TRY_ALLOC(copy);
		char *rest = copy;
		print_styled(terminal, STYLE_YELLOW, label);
		print_wrapped(terminal, strsep(&rest, "\n"), strlen(label));
		while (rest) {
			fputs(indent, terminal->out);
			print_wrapped(terminal, strsep(&rest, "\n"), strlen(indent));
		}
	}
	return NULL;
}

const char *event_name(const struct trace *trace, uint32_t event)
{
	return event ? trace->events.items[event].name : "[unknown]";
}

enum style style_of_share(double percent)
{
	return percent >= HOT_PERCENT	 ? STYLE_RED
	       : percent >= WARM_PERCENT ? STYLE_GREEN
					 : STYLE_PLAIN;
}

void table_add_share(struct table *table, double percent)
{
	table_add_cell(table, style_of_share(percent), "%.2f%%", percent);
}

struct short_text text_of_bar(double fraction, bool utf8)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	struct short_text bar = { 0 };
	_Static_assert(BAR_COLUMNS * (sizeof("█") - 1) < sizeof(bar.text), "a full bar must fit");
	char *end = bar.text;
	for (int left = (int)(MIN(fraction, 1) * BAR_COLUMNS * 8 + 0.5); left > 0; left -= 8)
		end = stpcpy(end, utf8 ? eighths[MIN(left, 8)] : left >= 4 ? "#" : "");
	return bar;
}

struct error *print_filter_and_newline(const struct input *input, FILE *out)
{
	AUTO_BUFFER struct buffer text = { 0 };
	filter_describe(&input->filter, &text);
	if (text.size) {
		fputs(" (with ", out);
		escape_print(out, buffer_text(&text));
		fputc(')', out);
	}
	fputc('\n', out);
	return buffer_check(&text);
}
