#include "report/warnings/data_warnings.h"

#include "report/symbolize/accesses.h"

struct type_census {
	uint64_t samples, estimated;
	uint64_t outcomes[ACCESS_OUTCOME_COUNT];
	/* The samples that are ACCESS_UNDESCRIBED, by module. */
	u64_vector undescribed;
};

static void type_census_deinit(struct type_census *census)
{
	vector_deinit(&census->undescribed);
}

static void count_sum(struct type_census *census, const struct input *input, const struct sum *sum)
{
	const struct trace *trace = input->trace;
	const struct sum_key *key = &sum->key;
	if (trace->events.items[key->event].flags & (EVENT_OFF_CPU | EVENT_HEAP) ||
	    key->flags & SAMPLE_MEMBER)
		return;
	uint32_t frame = trace->stacks.items[key->stack].frame;
	enum access_outcome outcome =
		accesses_of_sample(input->symbolizer, frame, key->event, key->flags).outcome;
	census->samples += sum->samples;
	census->outcomes[outcome] += sum->samples;
	if (outcome == ACCESS_UNDESCRIBED)
		census->undescribed.items[trace->frames.items[frame].module] += sum->samples;
	bool is_watched = trace->events.items[key->event].attr.type == PERF_TYPE_BREAKPOINT;
	if (!sample_is_at_its_cause(trace, key->event, key->flags) && !is_watched)
		census->estimated += sum->samples;
}

static struct error *warn_of_modules(struct warnings *warnings, const struct input *input,
				     const struct type_census *census)
{
	for (uint32_t module = 1; module < census->undescribed.count; module++) {
		double share = percent_of(census->undescribed.items[module], census->samples);
		if (share >= NOTABLE_PERCENT)
			TRY(warnings_add(
				warnings, "no-types",
				"%.1f%% of the samples are in %s, whose types are unknown: %s",
				share, module_name(input->trace, module),
				accesses_problem(input->symbolizer, module)
					?: "DWARF does not describe that code\nbuild it "
					   "with -g"));
	}
	return NULL;
}

static struct error *warn_of_derived_addresses(struct warnings *warnings, const struct input *input,
					       const struct sums *sums)
{
	vector_for_each(sum, &sums->all) {
		if (!sum->key.data_frame ||
		    !event_is_cpu_time(&input->trace->events.items[sum->key.event]))
			continue;
		TRY(warnings_add(warnings, "estimate",
				 "a timer's data addresses are an estimate from its registers, and "
				 "have no memory level"));
		vector_last(&warnings->all)->is_routine = true;
		break;
	}
	return NULL;
}

struct error *warn_of_data(struct warnings *warnings, const struct input *input,
			   const struct sums *sums)
{
	if (sums->by & SUM_BY_MEMORY)
		TRY(warn_of_derived_addresses(warnings, input, sums));
	if (!(sums->by & SUM_BY_TYPE))
		return NULL;
	AUTO(type_census_deinit) struct type_census census = { 0 };
	TRY_ALLOC(vector_resize(&census.undescribed, input->trace->modules.count));
	vector_for_each(sum, &sums->all)
		count_sum(&census, input, sum);
	if (census.estimated)
		TRY(warnings_add(warnings, "estimate",
				 "types are an estimate: %.1f%% of the samples are not precise, so "
				 "the instruction before each is taken into account",
				 percent_of(census.estimated, census.samples)));
	double without_access = percent_of(census.outcomes[ACCESS_NONE], census.samples);
	double untyped = percent_of(census.outcomes[ACCESS_UNTYPED], census.samples);
	if (without_access + untyped >= NOTABLE_PERCENT) {
		TRY(warnings_add(warnings, "unknown-types",
				 "[unknown] has %.1f%% of the samples because they access no "
				 "memory, and %.1f%% because the type cannot be decided",
				 without_access, untyped));
		vector_last(&warnings->all)->is_routine = true;
	}
	return warn_of_modules(warnings, input, &census);
}
