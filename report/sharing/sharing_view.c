#include "report/sharing/sharing_view.h"

#include <inttypes.h>

#include "report/sharing/sharing.h"
#include "report/symbolize/accesses.h"
#include "report/text/data_rows.h"

#define MOST_TIDS_SHOWN 4

static const char false_advice[] =
	"False sharing ends when each thread's data has a line of its own, as with alignas(64).";
static const char true_advice[] =
	"True sharing eases with fewer writes, or a copy for each thread that is added up later.";

/* The texts of one use. */
struct use_names {
	const char *variable, *function;
	struct buffer member, line, threads;
};

static void use_names_deinit(struct use_names *names)
{
	buffer_deinit(&names->member);
	buffer_deinit(&names->line);
	buffer_deinit(&names->threads);
}

/* Members and source lines need debug information, which CSV can do without. */
static struct error *resolve_details(const struct sharing *sharing, struct symbolizer *symbolizer)
{
	AUTO_VECTOR u32_vector frames = { 0 };
	vector_for_each(line, &sharing->lines) {
		vector_for_each(use, &line->uses)
			TRY_ALLOC(vector_push(&frames, use->frame));
	}
	TRY(symbolizer_resolve(symbolizer, frames.items, frames.count, NAME_LINES));
	return accesses_resolve(symbolizer, &frames);
}

static struct error *name_use(const struct symbolizer *symbolizer, const struct line_use *use,
			      size_t most_tids, struct use_names *ret)
{
	ret->variable = symbolizer_function(symbolizer, use->data_frame)->name;
	ret->function = symbolizer_function(symbolizer, use->frame)->name;
	struct access_name member =
		accesses_of_sample(symbolizer, use->frame, use->event, use->flags);
	if (member.type)
		access_name_put(&member, &ret->member);
	const struct call *call = symbolizer_innermost(symbolizer, use->frame);
	if (call->file)
		buffer_printf(&ret->line, "%s:%" PRIu32,
			      symbolizer_file_label(symbolizer, call->file), call->line);
	for (size_t i = 0; i < MIN(use->tids.count, most_tids); i++)
		buffer_printf(&ret->threads, "%s%" PRIu32, i ? " " : "", use->tids.items[i]);
	if (use->tids.count > most_tids)
		buffer_printf(&ret->threads, " and %zu more", use->tids.count - most_tids);
	return buffer_check(&ret->member) ?: buffer_check(&ret->line) ?: buffer_check(&ret->threads);
}

static struct short_text text_of_address(uint64_t runtime_addr)
{
	struct short_text address;
	snprintf(address.text, sizeof(address.text), "0x%" PRIx64, runtime_addr);
	return address;
}

static const char *text_of_access(const struct line_use *use)
{
	return use->writes ? "write" : "read";
}

static bool is_shown(const struct view_request *request, const struct sharing *sharing,
		     const struct contended_line *line)
{
	return percent_of(line->samples, sharing->samples) >= request->percent_limit;
}

static struct error *put_data_row(const struct view_request *request, const struct sharing *sharing,
				  const struct contended_line *line, const struct line_use *use,
				  struct data_rows *rows)
{
	AUTO(use_names_deinit) struct use_names names = { 0 };
	TRY(name_use(request->input->symbolizer, use, SIZE_MAX, &names));
	data_rows_put_text(rows, text_of_address(line->runtime_addr).text);
	data_rows_put_text(rows, sharing_kind_name(line));
	data_rows_put_number(rows, use->offset);
	data_rows_put_number(rows, use->samples);
	data_rows_put_percent(rows, percent_of(use->samples, sharing->samples));
	data_rows_put_text(rows, names.variable);
	data_rows_put_text(rows, names.function);
	if (request->format == FORMAT_CSV)
		return NULL;
	data_rows_put_number(rows, line->pid);
	data_rows_put_text(rows, buffer_text(&names.threads));
	data_rows_put_number(rows, use->writes);
	if (line->by_hardware)
		data_rows_put_number(rows, use->transfers);
	else
		data_rows_put_unknown(rows);
	data_rows_put_text(rows, names.member.size ? buffer_text(&names.member) : NULL);
	data_rows_put_text(rows, names.line.size ? buffer_text(&names.line) : NULL);
	return NULL;
}

static struct error *print_data(const struct view_request *request, const struct sharing *sharing,
				const struct warnings *warnings)
{
#define CSV_COLUMNS "cacheline", "kind", "offset", "samples", "percent", "symbol_daddr", "symbol"
	static const char *const csv_names[] = { CSV_COLUMNS, NULL };
	static const char *const json_names[] = { CSV_COLUMNS, "pid",	 "tids",    "writes",
						  "transfers", "member", "srcline", NULL };
	struct data_rows rows;
	data_rows_begin(&rows, request->format, request->terminal->out, warnings);
	data_rows_begin_table(&rows, "sharing",
			      request->format == FORMAT_CSV ? csv_names : json_names);
	vector_for_each(line, &sharing->lines) {
		for (size_t i = 0; i < line->uses.count && is_shown(request, sharing, line); i++)
			TRY(put_data_row(request, sharing, line, &line->uses.items[i], &rows));
	}
	data_rows_end_table(&rows);
	data_rows_end(&rows);
	return NULL;
}

static struct error *add_text_row(const struct view_request *request, const struct sharing *sharing,
				  const struct contended_line *line, const struct line_use *use,
				  struct table *table)
{
	AUTO(use_names_deinit) struct use_names names = { 0 };
	TRY(name_use(request->input->symbolizer, use, MOST_TIDS_SHOWN, &names));
	table_add_share(table, percent_of(use->samples, sharing->samples));
	table_add_cell(table, STYLE_PLAIN, "%s", text_of_count(use->samples).text);
	if (line->by_hardware)
		table_add_cell(table, STYLE_PLAIN, "%s", text_of_count(use->transfers).text);
	table_add_cell(table, STYLE_PLAIN, "%" PRIu32, use->offset);
	table_add_cell(table, STYLE_PLAIN, "%s%s", text_of_access(use),
		       use->is_shared ? ", shared" : "");
	table_add_cell(table, STYLE_PLAIN, "%s", buffer_text(&names.threads));
	table_add_cell(table, STYLE_PLAIN, "%s", names.variable);
	table_add_cell(table, STYLE_PLAIN, "%s", buffer_text(&names.member));
	table_add_cell(table, STYLE_PLAIN, "%s", names.function);
	table_add_cell(table, STYLE_DIM, "%s", buffer_text(&names.line));
	return NULL;
}

static struct error *print_line(const struct view_request *request, const struct sharing *sharing,
				const struct contended_line *line)
{
	const struct terminal *terminal = request->terminal;
	fputc('\n', terminal->out);
	print_styled(terminal, STYLE_BOLD,
		     line->is_true_sharing ? "True sharing" : "False sharing");
	fprintf(terminal->out,
		" of the line at %s in process %" PRIu32 ": %s, %.2f%% of the samples\n",
		text_of_address(line->runtime_addr).text, line->pid,
		count_of(line->thread_count, "thread").text,
		percent_of(line->samples, sharing->samples));
	AUTO_TABLE struct table table = { .indent = " " };
	table_add_column(&table, "Share", TABLE_RIGHT);
	table_add_column(&table, "Samples", TABLE_RIGHT);
	if (line->by_hardware)
		table_add_column(&table, "Transfers", TABLE_RIGHT);
	table_add_column(&table, "Offset", TABLE_RIGHT);
	table_add_column(&table, "Access", TABLE_LEFT);
	table_add_column(&table, "Threads", TABLE_LEFT);
	static const char *const titles[] = { "Variable", "Member", "Function", "Line" };
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		table_add_column(&table, titles[i], TABLE_FLEXIBLE);
	vector_for_each(use, &line->uses)
		TRY(add_text_row(request, sharing, line, use, &table));
	return table_print(&table, terminal);
}

static struct error *print_text(const struct view_request *request, const struct sharing *sharing,
				const struct warnings *warnings)
{
	const struct terminal *terminal = request->terminal;
	TRY(header_print(terminal, request->input));
	TRY(header_print_warnings(terminal, warnings));
	if (!sharing->addresses)
		return NULL;
	fprintf(terminal->out, "\n%s in %s, of which %s have a data address",
		sharing->lines.count ? count_of(sharing->lines.count, "contended cache line").text
				     : "No contended cache line",
		count_of(sharing->samples, "sample").text, text_of_count(sharing->addresses).text);
	TRY(print_filter_and_newline(request->input, terminal->out));
	bool has_false = false, has_true = false;
	vector_for_each(line, &sharing->lines) {
		if (!is_shown(request, sharing, line))
			continue;
		TRY(print_line(request, sharing, line));
		has_true |= line->is_true_sharing;
		has_false |= !line->is_true_sharing;
	}
	if (has_false)
		fprintf(terminal->out, "\n%s\n", false_advice);
	if (has_true)
		fprintf(terminal->out, "%s%s\n", has_false ? "" : "\n", true_advice);
	return NULL;
}

struct error *sharing_view_print(const struct view_request *request)
{
	AUTO_SHARING struct sharing sharing = { 0 };
	TRY(sharing_init(&sharing, request->input));
	if (request->format != FORMAT_CSV)
		TRY(resolve_details(&sharing, request->input->symbolizer));
	AUTO_WARNINGS struct warnings warnings = { 0 };
	TRY(warnings_collect(&warnings, request->input, NULL));
	TRY(warnings_append(&warnings, &sharing.warnings));
	return request->format == FORMAT_TEXT ? print_text(request, &sharing, &warnings)
					      : print_data(request, &sharing, &warnings);
}

static struct error *tabulate_use(const struct input *input, const struct sharing *sharing,
				  const struct contended_line *line, const struct line_use *use,
				  struct view_table *table)
{
	AUTO(use_names_deinit) struct use_names names = { 0 };
	TRY(name_use(input->symbolizer, use, MOST_TIDS_SHOWN, &names));
	view_table_add_row(table, (struct view_row){
					  .pid = use->tids.count == 1 ? 0 : line->pid,
					  .tid = use->tids.count == 1 ? use->tids.items[0] : 0,
				  });
	view_table_put_share(table, percent_of(use->samples, sharing->samples));
	view_table_put_count(table, use->samples);
	view_table_put_text(table, text_of_address(line->runtime_addr).text);
	view_table_put_text(table, sharing_kind_name(line));
	view_table_put_count(table, use->offset);
	view_table_put_text(table, text_of_access(use));
	view_table_put_text(table, buffer_text(&names.threads));
	view_table_put_text(table, names.variable);
	view_table_put_text(table, buffer_text(&names.member));
	view_table_put_text(table, names.function);
	return NULL;
}

struct error *sharing_tabulate(struct input *input, struct view_table *ret)
{
	static const struct view_column columns[] = {
		{ "percent", "Share", VIEW_SHARE },	  { "samples", "Samples", VIEW_NUMBER },
		{ "cacheline", "Cache line", VIEW_TEXT }, { "kind", "Kind", VIEW_TEXT },
		{ "offset", "Offset", VIEW_NUMBER },	  { "access", "Access", VIEW_TEXT },
		{ "tids", "Threads", VIEW_TEXT },	  { "symbol_daddr", "Variable", VIEW_NAME },
		{ "member", "Member", VIEW_NAME },	  { "symbol", "Function", VIEW_NAME },
	};
	AUTO_SHARING struct sharing sharing = { 0 };
	TRY(sharing_init(&sharing, input));
	if (!sharing.lines.count)
		return NULL;
	TRY(resolve_details(&sharing, input->symbolizer));
	const struct contended_line *worst = sharing.lines.items;
	ret->name = "sharing";
	ret->title = "Cache lines";
	ret->options = "--sharing";
	ret->note = worst->is_true_sharing ? true_advice : false_advice;
	ret->finding = view_table_printf(
		ret, "%.0f%% of the samples are at one cache line that %s share %s.",
		percent_of(worst->samples, sharing.samples),
		count_of(worst->thread_count, "thread").text,
		worst->is_true_sharing ? "for the same data" : "falsely");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		view_table_add_column(ret, columns[i].name, columns[i].title, columns[i].kind);
	vector_for_each(line, &sharing.lines) {
		vector_for_each(use, &line->uses)
			TRY(tabulate_use(input, &sharing, line, use, ret));
	}
	return warnings_append(&ret->warnings, &sharing.warnings);
}
