/* perf.data, for perf and the tools that read its files. */
#include "format/perfdata/export.h"
#include "report/export/formats.h"

static bool filter_keeps_sample(const void *filter, const struct trace_sample *sample)
{
	return filter_keeps_context(filter, sample) &&
	       filter_keeps_stack(filter, sample->event, sample->stack);
}

/* perf looks names up by itself, and so cannot have all that the trace has. */
static struct error *warn_of_lost_names(struct export *export)
{
	const struct trace *trace = export->input->trace;
	if (trace->functions.count > 1)
		TRY(warnings_add(&export->warnings, "managed",
				 "a perf.data file holds only addresses, so interpreted functions "
				 "are left out\n"
				 "the formats pprof, firefox and folded keep them"));
	vector_for_each(module, &trace->modules)
		if (module->kind == MODULE_FILE && module->identity.kind == IDENTITY_HASH)
			TRY(warnings_add(
				&export->warnings, "unverified",
				"%s has no build-id, so perf will not notice if it is rebuilt",
				module->path));
	vector_for_each(symbol, &trace->symbols)
		if (trace->modules.items[symbol->module].kind == MODULE_ANONYMOUS)
			return warnings_add(
				&export->warnings, "jit",
				"a perf.data file has no place for the names of JIT code\n"
				"perf reads them from /tmp/perf-PID.map, if that is there");
	return NULL;
}

static struct error *warn_of_deep_stacks(struct export *export)
{
	const struct trace *trace = export->input->trace;
	size_t deepest = 0;
	AUTO_VECTOR u32_vector depths = { 0 };
	TRY_ALLOC(vector_resize(&depths, trace->stacks.count));
	for (size_t id = 1; id < depths.count; id++) {
		depths.items[id] = depths.items[trace->stacks.items[id].caller] + 1;
		deepest = MAX(deepest, depths.items[id]);
	}
	deepest = MIN(deepest, export->input->options->max_stack ?: SIZE_MAX);
	if (deepest <= PERF_MAX_STACK_DEPTH)
		return NULL;
	return warnings_add(&export->warnings, "depth",
			    "perf shows only %d frames of a stack, and says nothing of the rest\n"
			    "give 'perf report' and 'perf script' the option --max-stack %zu",
			    PERF_MAX_STACK_DEPTH, deepest);
}

/* perf takes AUX data only with a description of its tracer, which pmrec has for some. */
static struct error *refuse_undescribed_aux(const struct input *input)
{
	const struct trace *trace = input->trace;
	const bool_vector *kept = &input->filter.events;
	if (trace_property_bytes(trace, 0, PROPERTY_AUXTRACE_INFO).size)
		return NULL;
	for (size_t id = 1; id < trace->events.count; id++) {
		const struct trace_event *event = &trace->events.items[id];
		if (event->flags & EVENT_AUX && (!kept->count || kept->items[id]))
			return error_new("a perf.data file cannot hold the AUX data of %s: pmrec "
					 "describes only Intel PT, Arm SPE, ETMv4 and ETE to perf\n"
					 "--format aux gives the bytes, and --event NAME exports "
					 "another event without them",
					 event->name);
	}
	return NULL;
}

static struct error *warn_of_unfiltered_aux(struct export *export)
{
	AUTO_BUFFER struct buffer filter = { 0 };
	filter_describe(&export->input->filter, &filter);
	TRY(buffer_check(&filter));
	if (!filter.size || !replay_aux_info(export->input->trace).size)
		return NULL;
	return warnings_add(&export->warnings, "filter",
			    "the AUX data is exported whole, so the filter does not apply to what "
			    "perf decodes from it\ngive the filter to perf");
}

struct error *export_perf(struct export *export, FILE *out)
{
	const struct input *input = export->input;
	if (input->trace->recordings.count > 1)
		return error_usage("a perf.data file holds one recording\nexport each by itself");
	if (input->options->frames == FRAMES_MANAGED)
		return error_usage("a perf.data file holds only addresses, so --frames managed "
				   "leaves nothing\n"
				   "use the format pprof, firefox or folded");
	TRY(refuse_undescribed_aux(input));
	TRY(warn_of_unfiltered_aux(export));
	TRY(warn_of_lost_names(export));
	TRY(warn_of_deep_stacks(export));
	struct replay_options options = { .keeps = filter_keeps_sample,
					  .keeps_context = &input->filter,
					  .max_stack = input->options->max_stack };
	return perfdata_export(input->trace, &options, out);
}
