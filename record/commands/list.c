/* pmrec list */
#include <inttypes.h>

#include "common/cli/escape.h"
#include "common/cli/json.h"
#include "common/cli/message.h"
#include "common/cli/options.h"
#include "common/cli/table.h"
#include "record/commands/commands.h"
#include "record/commands/list_encode.h"
#include "record/commands/list_groups.h"
#include "record/commands/list_metrics.h"
#include "record/names/catalog.h"

enum list_format {
	LIST_TEXT,
	LIST_JSON,
};

struct list_options {
	enum list_format format;
	string_vector encode;
};

static const struct option_spec list_option_specs[] = {
	{ 'e', "encode", "EVENTS", "show the attr that each spelling gives",
	  OPTION_AT(LIST, struct list_options, encode) },
	{ 0, "format", "FORMAT", "text or json", OPTION_AT(CHOICE, struct list_options, format),
	  .choices = (const char *const[]){ "text", "json", NULL } },
	{ 0 },
};

static struct error *show_encodings(const struct list_options *options)
{
	AUTO_EVENT_LIST struct event_list list = { 0 };
	vector_for_each(text, &options->encode)
		TRY(event_list_parse(&list, *text));
	if (options->format == LIST_TEXT)
		return event_list_print_encodings(&list);
	event_list_put_encodings(&list);
	return NULL;
}

static void put_section(struct json_writer *json, const struct catalog_section *section)
{
	vector_for_each(event, &section->events) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", event->name);
		json_put_string(json, "kind", event->kind);
		json_put_string(json, "synonym", event->synonym);
		json_put_string(json, "pmu", section->title);
		json_put_u64(json, "instances", section->instances);
		json_put_bool(json, "available", !(section->pmu->absent && section->pmu->is_core));
		json_put_string(json, "description", event->description);
		json_put_string(json, "unit", event->unit);
		json_put_double(json, "scale", event->scale);
		json_put_string(json, "encoding", event->encoding);
		json_end_object(json);
	}
}

static void describe_pmu(const struct catalog_section *section, struct buffer *out)
{
	const struct pmu *pmu = section->pmu;
	if (pmu->absent && pmu->is_core)
		buffer_put_text(out, "not on this machine");
	else if (section->instances > 1)
		buffer_printf(out, "%zu instances", section->instances);
	else
		buffer_printf(out, "type %" PRIu32, pmu->type);
	if (pmu->cpus.count)
		buffer_put_text(out, ", on CPUs ");
	cpu_list_spell(pmu->cpus, out);
	for (size_t i = 0; !pmu->absent && i < pmu->formats.count; i++)
		buffer_printf(out, "%s %s", i ? "" : "; terms:", pmu->formats.items[i].name);
}

/* How to spell the events that have no names. */
static const char *unnamed_form(const struct pmu *pmu)
{
	if (pmu->is_core)
		return pmu->absent ? NULL : "rNNNN is any raw code, in hexadecimal";
	if (strcmp(pmu->name, "breakpoint") == 0)
		return "mem:ADDRESS[/LENGTH][:rw|w|x]";
	if (strcmp(pmu->name, "uprobe") == 0)
		return "uprobe:FILE:FUNCTION[+OFFSET], uretprobe:FILE:FUNCTION";
	return NULL;
}

static struct error *print_section(const struct catalog_section *section,
				   const struct terminal *terminal)
{
	AUTO_BUFFER struct buffer heading = { 0 };
	describe_pmu(section, &heading);
	fputs(terminal_style(terminal, STYLE_BOLD), terminal->out);
	escape_print(terminal->out, section->title);
	fprintf(terminal->out, "%s (", terminal_style(terminal, STYLE_PLAIN));
	escape_print(terminal->out, buffer_text(&heading));
	fputs(")\n", terminal->out);
	if (section->wanted_whole && unnamed_form(section->pmu))
		fprintf(terminal->out, "  %s\n", unnamed_form(section->pmu));

	AUTO_TABLE struct table table = { .indent = "  " };
	table_add_column(&table, "", TABLE_LEFT);
	table_add_column(&table, "", TABLE_FLEXIBLE);
	table_add_column(&table, "", TABLE_FLEXIBLE);
	vector_for_each(event, &section->events) {
		table_add_cell(&table, STYLE_CYAN, "%s%s%s", event->name,
			       event->synonym ? ", " : "", event->synonym ? event->synonym : "");
		table_add_cell(&table, STYLE_DIM, "%s", event->encoding);
		table_add_cell(&table, STYLE_PLAIN, "%s%s%s%s", *event->unit ? "[" : "",
			       event->unit,
			       !*event->unit	     ? ""
			       : *event->description ? "] "
						     : "]",
			       event->description);
	}
	TRY(table_print(&table, terminal));
	fputc('\n', terminal->out);
	return buffer_check(&heading);
}

static bool is_shown(const struct catalog_section *section)
{
	return section->events.count || (section->wanted_whole && !section->pmu->absent);
}

static struct error *print_catalog(const struct catalog *catalog,
				   const struct group_listing *groups,
				   const struct metric_listing *metrics)
{
	AUTO_TERMINAL struct terminal terminal;
	terminal_init(&terminal, stdout);
	terminal_start_pager(&terminal);
	vector_for_each(section, &catalog->sections) {
		if (is_shown(section))
			TRY(print_section(section, &terminal));
	}
	return group_listing_print(groups, &terminal) ?: metric_listing_print(metrics, &terminal);
}

static void put_catalog(const struct catalog *catalog, const struct group_listing *groups,
			const struct metric_listing *metrics)
{
	struct json_writer json = { .out = stdout, .line_depth = 1 };
	json_begin_array(&json, NULL);
	vector_for_each(section, &catalog->sections)
		put_section(&json, section);
	group_listing_put_json(groups, &json);
	metric_listing_put_json(metrics, &json);
	json_end_array(&json);
}

static struct error *show_catalog(const struct list_options *options, char *const *patterns)
{
	AUTO_CATALOG struct catalog catalog;
	TRY(catalog_init(&catalog, patterns));
	AUTO_GROUP_LISTING struct group_listing groups;
	TRY(group_listing_init(&groups, patterns));
	AUTO_METRIC_LISTING struct metric_listing metrics = { 0 };
	TRY(metric_listing_load(&metrics, patterns));
	if (options->format == LIST_JSON)
		put_catalog(&catalog, &groups, &metrics);
	else
		TRY(print_catalog(&catalog, &groups, &metrics));
	fflush(stdout);

	bool found = groups.groups.count || metrics.items.count;
	vector_for_each(section, &catalog.sections)
		found |= is_shown(section);
	if (!found)
		message_print(NULL, "no event matches '%s'", *patterns);
	vector_for_each(note, &catalog.notes)
		message_print("note", "%s", *note);
	metric_listing_print_problems(&metrics, &catalog.notes);
	return NULL;
}

int list_command(int argc, char **argv)
{
	struct list_options options = { 0 };
	const struct option_group groups[] = { { "Options", list_option_specs, &options } };
	const struct command_line line = {
		.name = "list",
		.synopsis = "[OPTIONS] [PATTERN...]",
		.description =
			"Lists this machine's events by PMU, and the metric groups. A pattern is a "
			"glob\nfor, or a part of, the name of an event, a PMU or a group.\n",
		.examples = "  pmrec list cache\n"
			    "  pmrec list 'sched:*'\n"
			    "  pmrec list --encode cpu/event=0x3c,umask=0x0/upp\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands patterns;
	struct error *err = options_parse(&line, argc, argv, &patterns);
	if (!err && !patterns.helped) {
		if (options.encode.count && patterns.count)
			err = error_usage("--encode takes no pattern: join events with commas");
		else if (options.encode.count)
			err = show_encodings(&options);
		else
			err = show_catalog(&options, patterns.items);
	}
	vector_deinit(&options.encode);
	return message_finish(err);
}
