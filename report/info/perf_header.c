#include "report/info/perf_header.h"

#include <inttypes.h>

#include "common/cli/escape.h"
#include "report/text/header.h"

#define RULE "# ========\n"

const struct option_spec perf_header_specs[] = {
	{ 0, "header", NULL, "first say how the trace was recorded, on lines that start with #",
	  OPTION_AT(FLAG, struct header_choice, is_wanted) },
	{ 0, "header-only", NULL, "say only that",
	  OPTION_AT(FLAG, struct header_choice, is_alone) },
	{ 0 },
};

static void print_fact(FILE *out, const char *label, const char *value)
{
	if (!value || !*value)
		return;
	fprintf(out, "# %s : ", label);
	escape_print(out, value);
	fputc('\n', out);
}

static void print_time(FILE *out, const char *label, uint64_t time_ns)
{
	fprintf(out, "# %s : %" PRIu64 ".%06" PRIu64 "\n", label, time_ns / NS_PER_SECOND,
		time_ns % NS_PER_SECOND / 1000);
}

static struct error *print_recording(const struct trace *trace, uint32_t recording, FILE *out)
{
	static const char *const properties[][2] = {
		{ "hostname", PROPERTY_HOST },	    { "os release", PROPERTY_KERNEL },
		{ "recorded by", PROPERTY_TOOL },   { "arch", PROPERTY_ARCH },
		{ "nrcpus online", PROPERTY_CPUS }, { "cpudesc", PROPERTY_CPU },
		{ "cpuid", PROPERTY_CPUID },	    { "cmdline", PROPERTY_COMMAND },
	};
	struct time_range span;
	TRY(recording_span(trace, recording, &span));
	fputs(RULE, out);
	print_fact(out, "file", trace->recordings.items[recording].path);
	print_fact(out, "captured on", recording_date(trace, recording, span).text);
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		print_fact(out, properties[i][0],
			   trace_property(trace, recording, properties[i][1]));
	if (!span.end_ns)
		return NULL;
	print_time(out, "time of start", span.start_ns);
	print_time(out, "time of end", span.end_ns);
	fprintf(out, "# sample duration : %.3f ms\n",
		(double)(span.end_ns - span.start_ns) / NS_PER_MS);
	return NULL;
}

static void print_event(const struct trace_event *event, FILE *out)
{
	const struct perf_attr *attr = &event->attr;
	fputs("# event : name = ", out);
	escape_print(out, event->name);
	fprintf(out, ", type = %" PRIu32 ", config = %#" PRIx64, attr->type, attr->config);
	if (attr->sample_period)
		fprintf(out, ", %s = %" PRIu64, attr->freq ? "sample_freq" : "sample_period",
			attr->sample_period);
	fputc('\n', out);
}

struct error *perf_header_print(const struct input *input, FILE *out)
{
	const struct trace *trace = input->trace;
	for (uint32_t recording = 0; recording < trace->recordings.count; recording++)
		TRY(print_recording(trace, recording, out));
	for (size_t id = 1; id < trace->events.count; id++) {
		if (!(trace->events.items[id].flags & EVENT_SIDE_BAND))
			print_event(&trace->events.items[id], out);
	}
	fputs(RULE "#\n", out);
	return NULL;
}
