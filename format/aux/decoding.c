#include "format/aux/decoding.h"

#include "format/aux/merge.h"

/* A byte stands for some tens of instructions, so this aims at about 100,000 samples. */
#define BYTES_PER_PERIOD_STEP (4 * KIB)

void decoding_totals_deinit(struct decoding_totals *totals)
{
	map_deinit(&totals->missing_code);
	vector_deinit(&totals->covered);
	vector_deinit(&totals->unrecorded);
}

bool trace_has_decodable_aux(const struct trace *trace)
{
	struct aux_setup setup;
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++) {
		if (aux_decoder_find(trace, recording, &setup))
			return true;
	}
	return false;
}

/* Primes, so that samples do not keep step with a loop. */
static uint64_t choose_period(uint64_t bytes)
{
	static const uint64_t periods[] = { 1, 11, 101, 1009, 10007, 100003 };
	size_t i = 0;
	while (i + 1 < ARRAY_SIZE(periods) && periods[i + 1] <= bytes / BYTES_PER_PERIOD_STEP * 2)
		i++;
	return periods[i];
}

static struct error *complete_period(const struct aux_streams *streams,
				     struct itrace_options *options)
{
	const struct aux_setup *setup = streams->setup;
	options->period = options->period ?: choose_period(streams->bytes);
	if (options->unit != PERIOD_TICKS)
		return NULL;
	struct span words =
		trace_property_bytes(setup->trace, setup->recording, PROPERTY_TIME_CONV);
	uint64_t shift = span_u64_at(words, 0), multiplier = span_u64_at(words, 1);
	if (!multiplier || shift >= 64)
		return error_new(
			"the trace does not say how long a tick is\ngive the period in ns");
	options->period = (uint64_t)((unsigned __int128)options->period * multiplier >> shift) ?: 1;
	options->unit = PERIOD_NANOSECONDS;
	return NULL;
}

static struct error *add_events(struct trace *trace, const struct itrace_options *options,
				uint32_t *ret)
{
	static const char *const names[ITRACE_EVENT_COUNT] = {
		[ITRACE_INSTRUCTIONS] = "instructions",
		[ITRACE_BRANCHES] = "branches",
		[ITRACE_VALUES] = "ptwrite",
		[ITRACE_ERRORS] = "trace-errors",
		[ITRACE_WHOLE_CALLS] = "calls",
		[ITRACE_COVERAGE] = "coverage",
	};
	for (enum itrace_event kind = 0; kind < ITRACE_EVENT_COUNT; kind++) {
		if (!(options->events & BIT(kind)))
			continue;
		struct trace_event event = { .name = names[kind],
					     .requested = names[kind],
					     .pmu = "",
					     .format = "",
					     .flags = EVENT_DECODED };
		event.attr.size = sizeof(event.attr);
		event.attr.config = kind == ITRACE_INSTRUCTIONS ? PERF_COUNT_HW_INSTRUCTIONS
								: PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
		event.attr.sample_period = 1;
		event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
		if (kind == ITRACE_BRANCHES || kind == ITRACE_VALUES)
			event.attr.sample_type |= PERF_SAMPLE_ADDR;
		if (kind == ITRACE_INSTRUCTIONS && options->stack_depth)
			event.attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		if (kind == ITRACE_INSTRUCTIONS && options->branch_depth) {
			event.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
			event.attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
		}
		ret[kind] = trace->events.count;
		TRY_ALLOC(vector_add(&trace->totals) && vector_push(&trace->events, event));
	}
	return NULL;
}

static struct error *separate_streams(const struct aux_decoder *decoder,
				      const struct aux_setup *setup, struct trace **ret)
{
	const char *name = "the temporary file of separated streams";
	AUTO_CLOSE int fd = -1;
	TRY(file_create_temporary(&fd));
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(trace_writer_create(fd, name, &writer));
	TRY(decoder->separate(setup, writer));
	TRY(trace_writer_finish(writer));
	AUTO(file_view_deinit) struct file_view view = { 0 };
	TRY(file_view_init_fd(&view, fd, name));
	TRY(trace_create(ret));
	return trace_add_file(*ret, name, &view);
}

static struct error *decode_recording(struct trace *trace, uint32_t recording,
				      struct sampler *template)
{
	struct aux_setup setup;
	const struct aux_decoder *decoder = aux_decoder_find(trace, recording, &setup);
	if (!decoder)
		return NULL;
	AUTO_DESTROY(trace) struct trace *separated = NULL;
	if (decoder->separate)
		TRY(separate_streams(decoder, &setup, &separated));
	setup.separated = separated;
	AUTO(aux_streams_deinit) struct aux_streams streams;
	TRY(aux_streams_init(&streams, &setup, decoder, template->options.reads_samples));
	if (!streams.bytes)
		return NULL;
	template->totals->bytes += streams.bytes;
	TRY(complete_period(&streams, &template->options));
	AUTO_DESTROY(machine) struct machine *machine = NULL;
	TRY(machine_create(trace, recording, &machine));
	AUTO_CLOSE int fd = -1;
	TRY(file_create_temporary(&fd));
	AUTO_DESTROY(trace_writer) struct trace_writer *writer = NULL;
	TRY(trace_writer_create(fd, "the temporary file of decoded samples", &writer));

	AUTO(sampler_deinit) struct sampler sampler = *template;
	sampler.recording = recording;
	sampler.writer = writer;
	TRY(places_init(&sampler.places, trace, machine, template->places.code));
	TRY(merge_streams(&streams, &sampler));
	TRY(trace_writer_finish(writer));
	return trace_add_samples(trace, recording, fd);
}

struct error *trace_decode_aux(struct trace *trace, const struct itrace_options *options,
			       const struct code_source *code, struct decoding_totals *ret)
{
	uint32_t events[ITRACE_EVENT_COUNT] = { 0 };
	TRY(add_events(trace, options, events));
	struct sampler template = {
		.options = *options, .events = events, .totals = ret, .places.code = code
	};
	struct error *err = NULL;
	for (uint32_t recording = 0; !err && recording < trace->recordings.count; recording++)
		err = decode_recording(trace, recording, &template);
	for (enum itrace_event kind = 0; kind < ITRACE_EVENT_COUNT; kind++) {
		if (events[kind] && (err || !ret->samples[kind]))
			trace->events.items[events[kind]].flags |= EVENT_SIDE_BAND;
	}
	if (events[ITRACE_INSTRUCTIONS])
		trace->events.items[events[ITRACE_INSTRUCTIONS]].attr.sample_period =
			template.options.period;
	return err;
}
