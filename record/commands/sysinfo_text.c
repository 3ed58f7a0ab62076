/* The text form: the machine, a row for each PMU, the details, and last what the user can do. */
#include <inttypes.h>

#include "common/base/text.h"
#include "common/cli/escape.h"
#include "common/cli/table.h"
#include "record/commands/sysinfo_output.h"

#define DEFAULT_WIDTH 80
#define LABEL_WIDTH 16
/* How a result that could not be tested is shown. */
#define UNTESTED_MARK "?"

struct printer {
	struct terminal terminal;
	/* The paragraph being built. */
	struct buffer text;
};

static void printer_deinit(struct printer *printer)
{
	buffer_deinit(&printer->text);
	terminal_deinit(&printer->terminal);
}

static void print_heading(struct printer *printer, const char *heading)
{
	fputs(terminal_style(&printer->terminal, STYLE_BOLD), printer->terminal.out);
	escape_print(printer->terminal.out, heading);
	fprintf(printer->terminal.out, "%s\n", terminal_style(&printer->terminal, STYLE_PLAIN));
}

/* Prints and empties the paragraph, folded at spaces. A command is never folded. */
static void flush_paragraph(struct printer *printer, const char *label, int label_width)
{
	FILE *out = printer->terminal.out;
	size_t width = printer->terminal.width ? printer->terminal.width : DEFAULT_WIDTH;
	size_t room = MAX(width, (size_t)label_width + 24) - label_width - 2;
	char *rest = (char *)buffer_text(&printer->text);
	while (*rest) {
		size_t length = strcspn(rest, "\n");
		const char *command = memmem(rest, length, ": sudo ", strlen(": sudo "));
		const char *space = length > room ? memrchr(rest, ' ', room + 1) : NULL;
		if (space && command && command < space)
			space = command + 1;
		if (space && !text_starts_with(rest, "sudo "))
			length = space - rest;
		bool last = !rest[length];
		rest[length] = 0;
		fprintf(out, "  %-*s", label_width, label);
		escape_print(out, rest);
		fputc('\n', out);
		label = "";
		rest += length + !last;
	}
	buffer_clear(&printer->text);
}

static void flush_field(struct printer *printer, const char *label)
{
	flush_paragraph(printer, label, LABEL_WIDTH);
}

static void put_setting(struct buffer *text, const char *name, int64_t value)
{
	if (value != SETTING_UNKNOWN)
		buffer_printf(text, "%s%s=%" PRId64, text->size ? " " : "", name, value);
}

static void print_hardware(struct printer *printer, const struct survey *survey)
{
	const struct machine_survey *machine = &survey->machine;
	struct buffer *text = &printer->text;
	buffer_printf(text, "%s (%s), %zu online", machine->cpu.model, machine->cpu.cpuid,
		      machine->online_cpus.count);
	flush_field(printer, "CPU");
	vector_for_each(pmu, &survey->events.pmus.pmus) {
		if (!(*pmu)->is_core)
			continue;
		buffer_printf(text, "%s%s on CPUs ", text->size ? "; " : "", (*pmu)->name);
		cpu_list_spell((*pmu)->cpus.count ? (*pmu)->cpus : machine->online_cpus, text);
	}
	buffer_put_text(text, text->size ? "" : "none");
	flush_field(printer, "Core PMUs");
	buffer_put_text(text, *machine->cpu.hypervisor ? machine->cpu.hypervisor : "none seen");
	flush_field(printer, "Hypervisor");
	buffer_printf(text, "%s %s", machine->system.release, machine->system.machine);
	flush_field(printer, "Kernel");
}

static struct error *print_settings(struct printer *printer, const struct machine_survey *machine)
{
	struct buffer *text = &printer->text;
	put_setting(text, "perf_event_paranoid", machine->privileges.paranoid);
	put_setting(text, "perf_event_max_sample_rate", machine->max_sample_rate);
	put_setting(text, "perf_event_mlock_kb", machine->mlock_kb);
	put_setting(text, "kptr_restrict", machine->kptr_restrict);
	flush_field(printer, "Settings");

	AUTO_VECTOR string_vector capabilities = { 0 };
	TRY(list_capabilities(&machine->privileges, &capabilities));
	vector_for_each(name, &capabilities)
		buffer_printf(text, "%s%s", text->size ? " " : "", *name);
	buffer_put_text(text, text->size ? "" : "none");
	flush_field(printer, "Capabilities");
	buffer_put_text(text, machine->memlock_limit == UINT64_MAX
				      ? "unlimited"
				      : text_of_size(machine->memlock_limit).text);
	flush_field(printer, "Locked memory");
	buffer_put_text(
		text,
		machine->nmi_watchdog > 0
			? "on, and holds a counter; free it with: sudo sysctl kernel.nmi_watchdog=0"
			: "off");
	flush_field(printer, "NMI watchdog");
	buffer_put_text(text, machine->tracefs);
	flush_field(printer, "tracefs");
	buffer_put_text(text, machine->blocked_by_container ? "blocks perf_event_open"
							    : "none that blocks perf_event_open");
	flush_field(printer, "Container");
	return NULL;
}

static void add_answer_cell(struct table *table, struct answer answer)
{
	static const char *const words[] = { "no", "yes", UNTESTED_MARK };
	static const enum style styles[] = { STYLE_DIM, STYLE_GREEN, STYLE_YELLOW };
	table_add_cell(table, styles[answer.support], "%s", words[answer.support]);
}

static void add_measure_cell(struct table *table, struct probed_number measure, uint64_t limit)
{
	if (measure.answer.support == SUPPORT_YES)
		table_add_cell(table, STYLE_PLAIN, "%" PRIu64 "%s", measure.value,
			       measure.value == limit ? "+" : "");
	else
		add_answer_cell(table, measure.answer);
}

static struct error *print_summary(struct printer *printer, const struct survey *survey)
{
	static const char *const columns[][2] = {
		{ "Opens", "open" },   { "Task", "per_task" },	{ "CPU", "per_cpu" },
		{ "Counts", "count" }, { "Samples", "sample" }, { "AUX", "aux" },
		{ "Exact", "exact" },
	};
	AUTO_TABLE struct table table = { 0 };
	table_add_column(&table, "PMU", TABLE_FLEXIBLE);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_add_column(&table, columns[i][0], TABLE_LEFT);
	table_add_column(&table, "Precise", TABLE_RIGHT);
	table_add_column(&table, "Group", TABLE_RIGHT);
	vector_for_each(pmu, &survey->pmus) {
		if (pmu->instances.count > 1)
			table_add_cell(&table, STYLE_PLAIN, "%s x%zu", pmu->name,
				       pmu->instances.count);
		else
			table_add_cell(&table, STYLE_PLAIN, "%s", pmu->name);
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			add_answer_cell(&table, pmu_survey_answer(pmu, columns[i][1]));
		add_measure_cell(&table, pmu->max_precise, UINT64_MAX);
		add_measure_cell(&table, pmu->max_group_size, GROUP_SIZE_LIMIT);
	}
	return table_print(&table, &printer->terminal);
}

static size_t count_findings(const struct pmu_survey *pmu, enum topic topic, enum support support)
{
	size_t count = 0;
	vector_for_each(finding, &pmu->findings)
		count += finding->topic == topic && finding->answer.support == support;
	return count;
}

static void put_keys(struct buffer *text, const struct pmu_survey *pmu, enum topic topic,
		     enum support support, const char *introduction)
{
	vector_for_each(finding, &pmu->findings) {
		if (finding->topic != topic || finding->answer.support != support)
			continue;
		buffer_printf(text, "%s%s", introduction, finding->key);
		introduction = " ";
	}
}

static void print_topic(struct printer *printer, const struct pmu_survey *pmu, enum topic topic)
{
	static const char *const labels[TOPIC_COUNT] = {
		"Features", "Can exclude", "Sample fields", "Branch filters", "User page",
	};
	struct buffer *text = &printer->text;
	size_t untested = count_findings(pmu, topic, SUPPORT_UNTESTED);
	if (count_findings(pmu, topic, SUPPORT_YES) == 0) {
		if (untested == 0 || count_findings(pmu, topic, SUPPORT_NO) == 0) {
			buffer_put_text(text, untested ? UNTESTED_MARK : "none");
			flush_field(printer, labels[topic]);
			return;
		}
		buffer_put_text(text, "none known");
	}
	put_keys(text, pmu, topic, SUPPORT_YES, "");
	put_keys(text, pmu, topic, SUPPORT_NO, "\nno: ");
	put_keys(text, pmu, topic, SUPPORT_UNTESTED, "\n" UNTESTED_MARK ": ");
	flush_field(printer, labels[topic]);
}

static void print_measures(struct printer *printer, const struct pmu_survey *pmu)
{
	struct buffer *text = &printer->text;
	if (pmu->user_registers.value || pmu->interrupt_registers.value)
		buffer_printf(text, "user 0x%" PRIx64 ", interrupt 0x%" PRIx64,
			      pmu->user_registers.value, pmu->interrupt_registers.value);
	if (pmu->precise_interrupt_registers.value)
		buffer_printf(text, ", and for precise events 0x%" PRIx64,
			      pmu->precise_interrupt_registers.value);
	flush_field(printer, "Registers");
	if (pmu->branch_depth.value)
		buffer_printf(text, "%" PRIu64, pmu->branch_depth.value);
	flush_field(printer, "Branch depth");
	if (pmu->counter_width.value)
		buffer_printf(text, "%" PRIu64 " bits", pmu->counter_width.value);
	flush_field(printer, "Counter width");

	for (size_t level = 0; level < pmu->skid_count; level++) {
		const struct skid *skid = &pmu->skids[level];
		buffer_printf(text, "level %zu: ", level);
		if (skid->answer.support != SUPPORT_YES)
			buffer_printf(text, UNTESTED_MARK " (%s)\n", skid->answer.reason);
		else
			buffer_printf(text,
				      "%" PRIu64 "%% on the branch; median %" PRIu64
				      ", 90%% within %" PRIu64 " instructions\n",
				      100 * skid->on_the_branch / skid->samples, skid->median,
				      skid->percentile_90);
	}
	flush_field(printer, "Skid");
}

static void print_details(struct printer *printer, const struct pmu_survey *pmu)
{
	struct buffer *text = &printer->text;
	fputc('\n', printer->terminal.out);
	print_heading(printer, pmu->name);
	if (pmu->event_name) {
		if (pmu_survey_answer(pmu, "sampling_opens").support == SUPPORT_YES &&
		    pmu_survey_answer(pmu, "sample").support == SUPPORT_NO)
			buffer_put_text(text, "sampling events open, but no sample arrives");
		flush_field(printer, "Warning");
		for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
			print_topic(printer, pmu, topic);
		print_measures(printer, pmu);
	} else if (pmu_survey_answer(pmu, "open").support == SUPPORT_NO) {
		buffer_put_text(text, "none of the events that were tried opens");
		flush_field(printer, "Refused");
	}
	vector_for_each(finding, &pmu->findings) {
		if (finding->answer.support == SUPPORT_UNTESTED &&
		    !strstr(buffer_text(text), finding->answer.reason))
			buffer_printf(text, "%s%s", text->size ? "; " : "", finding->answer.reason);
	}
	flush_field(printer, "Not tested (" UNTESTED_MARK ")");
}

static void print_abilities(struct printer *printer, const struct machine_survey *machine,
			    enum support support, const char *heading)
{
	vector_for_each(ability, &machine->abilities) {
		if (ability->answer.support != support)
			continue;
		if (heading) {
			fputc('\n', printer->terminal.out);
			print_heading(printer, take_ptr(&heading));
		}
		fprintf(printer->terminal.out, "  %s\n", ability->description);
		buffer_put_text(&printer->text, ability->remedy ? ability->remedy : "");
		flush_paragraph(printer, "", 4);
	}
}

struct error *survey_print_text(const struct survey *survey, FILE *out)
{
	AUTO(printer_deinit) struct printer printer = { 0 };
	terminal_init(&printer.terminal, out);
	print_heading(&printer, "Machine");
	print_hardware(&printer, survey);
	TRY(print_settings(&printer, &survey->machine));
	fputc('\n', out);
	TRY(print_summary(&printer, survey));
	vector_for_each(pmu, &survey->pmus)
		print_details(&printer, pmu);
	print_abilities(&printer, &survey->machine, SUPPORT_YES, "You can");
	print_abilities(&printer, &survey->machine, SUPPORT_NO, "You cannot");
	return buffer_check(&printer.text);
}
