/* pmrec sysinfo */
#include "common/cli/message.h"
#include "common/cli/options.h"
#include "record/commands/commands.h"
#include "record/commands/sysinfo_output.h"

struct sysinfo_options {
	enum {
		SYSINFO_TEXT,
		SYSINFO_JSON,
	} format;
	bool skid;
};

static const struct option_spec sysinfo_option_specs[] = {
	{ 0, "format", "FORMAT", "text or json", OPTION_AT(CHOICE, struct sysinfo_options, format),
	  .choices = (const char *const[]){ "text", "json", NULL } },
	{ 0, "skid", NULL, "measure how far samples land from a known branch",
	  OPTION_AT(FLAG, struct sysinfo_options, skid) },
	{ 0 },
};

static struct error *show_survey(const struct sysinfo_options *options, char *const *names)
{
	AUTO_SURVEY struct survey survey;
	TRY(survey_init(&survey, &(struct survey_options){ names, options->skid }));
	TRY(options->format == SYSINFO_JSON ? survey_print_json(&survey, stdout)
					    : survey_print_text(&survey, stdout));
	fflush(stdout);

	bool measured_skid = false;
	vector_for_each(pmu, &survey.pmus)
		measured_skid |= pmu->skid_count > 0;
	if (options->skid && !measured_skid)
		message_print("note", "skid was not measured: that needs a core PMU that samples");
	vector_for_each(problem, &survey.events.pmus.problems)
		message_print("note", "%s", *problem);
	return NULL;
}

int sysinfo_command(int argc, char **argv)
{
	struct sysinfo_options options = { 0 };
	const struct option_group groups[] = { { "Options", sysinfo_option_specs, &options } };
	const struct command_line line = {
		.name = "sysinfo",
		.synopsis = "[OPTIONS] [PMU...]",
		.description = "Finds out, by trying, what each PMU can do and what this user may "
			       "do.\nIt changes no setting.\n",
		.examples = "  pmrec sysinfo\n"
			    "  pmrec sysinfo --skid cpu\n",
		.groups = groups,
		.group_count = ARRAY_SIZE(groups),
	};
	struct operands names;
	struct error *err = options_parse(&line, argc, argv, &names);
	if (!err && !names.helped)
		err = show_survey(&options, names.items);
	return message_finish(err);
}
