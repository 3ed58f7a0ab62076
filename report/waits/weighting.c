#include "report/waits/weighting.h"

#include "report/waits/latency.h"
#include "report/waits/path_profile.h"

const struct option_spec weighting_option_specs[] = {
	{ 0, "critical-path", NULL,
	  "only the work and waits that the command's end depended on, or the end of --time in "
	  "--tid",
	  OPTION_AT(FLAG, struct weighting_options, critical_path) },
	{ 0, "latency", NULL, "divide each sample by the number of threads that were running",
	  OPTION_AT(FLAG, struct weighting_options, latency) },
	{ 0 },
};

struct error *weighting_apply(struct input *input, const struct weighting_options *options)
{
	if (options->critical_path && options->latency)
		return error_usage("--critical-path and --latency are two weights: choose one");
	if (options->critical_path)
		return path_profile_derive(input);
	return options->latency ? latency_derive(input) : NULL;
}
