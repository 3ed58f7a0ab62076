#include "format/perfdata/properties.h"

#include <inttypes.h>
#include <time.h>

#include "common/base/shell_word.h"
#include "format/perfdata/simpleperf.h"

#define MAX_PMUS 4096

const struct text_feature perfdata_text_features[] = {
	{ FEATURE_HOSTNAME, PROPERTY_HOST }, { FEATURE_OSRELEASE, PROPERTY_KERNEL },
	{ FEATURE_ARCH, PROPERTY_ARCH },     { FEATURE_CPUDESC, PROPERTY_CPU },
	{ FEATURE_CPUID, PROPERTY_CPUID },   { 0, NULL },
};

const char *perfdata_feature_text(const struct perfdata_file *file, enum perfdata_feature feature)
{
	struct cursor cur = cursor_of(file->features[feature]);
	return perfdata_read_text(&cur);
}

const char *perfdata_arch_name(const struct perfdata_file *file)
{
	const char *name = perfdata_feature_text(file, FEATURE_ARCH);
	if (*name)
		return name;
	vector_for_each(event, &file->events) {
		/* The masks of --call-graph dwarf; on arm64, SVE adds a register further up. */
		uint64_t mask = event->attr.sample_regs_user;
		if (mask == 0xff0fff || mask == 0xff01ff)
			return "x86_64";
		if ((mask & ~BIT(46)) == BIT(33) - 1)
			return "aarch64";
	}
	return "";
}

const char *perfdata_clock_name(uint32_t clockid)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "monotonic",
		[CLOCK_MONOTONIC_RAW] = "monotonic_raw",
		[CLOCK_BOOTTIME] = "boottime",
		[CLOCK_TAI] = "tai",
	};
	return clockid < ARRAY_SIZE(names) ? names[clockid] : NULL;
}

static struct error *write_bytes(struct trace_writer *writer, const char *key, struct span value)
{
	struct trace_property row = { .key = key, .value = value };
	row.value.size = MIN(value.size, 256 * KIB);
	return value.size ? trace_writer_add(writer, TRACE_PROPERTIES, &row, NULL) : NULL;
}

static struct error *write_tool(const struct perfdata_file *file, struct trace_writer *writer)
{
	const char *version = file->from_simpleperf ? simpleperf_meta(file, "simpleperf_version")
						    : perfdata_feature_text(file, FEATURE_VERSION);
	return trace_writer_property(writer, PROPERTY_TOOL, "%s%s%.100s",
				     file->from_simpleperf ? "simpleperf" : "perf",
				     *version ? " " : "", version);
}

static struct error *write_command(const struct perfdata_file *file, struct trace_writer *writer)
{
	AUTO_BUFFER struct buffer line = { 0 };
	struct cursor cur = cursor_of(file->features[FEATURE_CMDLINE]);
	for (uint32_t count = cursor_u32(&cur); count && cursor_remaining(&cur); count--) {
		if (line.size)
			buffer_put_u8(&line, ' ');
		shell_put_word(&line, perfdata_read_text(&cur));
	}
	TRY(buffer_check(&line));
	return write_bytes(writer, PROPERTY_COMMAND, buffer_span(&line));
}

static struct error *write_cpus(const struct perfdata_file *file, struct trace_writer *writer)
{
	struct cursor cur = cursor_of(file->features[FEATURE_NRCPUS]);
	uint32_t possible = cursor_u32(&cur);
	uint32_t online = cursor_u32(&cur);
	if (cur.failed)
		return NULL;
	/* Early versions wrote the two in the other order. */
	TRY(trace_writer_property(writer, PROPERTY_CPUS_POSSIBLE, "%u", MAX(possible, online)));
	return trace_writer_property(writer, PROPERTY_CPUS, "%u", MIN(possible, online));
}

static struct error *write_pmus(const struct perfdata_file *file, struct trace_writer *writer)
{
	struct cursor cur = cursor_of(file->features[FEATURE_PMU_MAPPINGS]);
	uint32_t count = cursor_u32(&cur);
	for (uint32_t i = 0; i < MIN(count, MAX_PMUS) && cursor_remaining(&cur); i++) {
		uint32_t type = cursor_u32(&cur);
		char key[128];
		snprintf(key, sizeof(key), PROPERTY_PMU_PREFIX "%.100s", perfdata_read_text(&cur));
		TRY(trace_writer_property(writer, key, "%u", type));
	}
	return NULL;
}

static struct error *write_clock(const struct perfdata_file *file, struct trace_writer *writer)
{
	const struct perf_attr *attr = &file->events.items[0].attr;
	const char *name = attr->use_clockid ? perfdata_clock_name(attr->clockid) : "perf";
	TRY(trace_writer_property(writer, PROPERTY_CLOCK, "%s", name ? name : "unknown"));

	/* A version and the clockid share the first word. */
	struct span data = file->features[FEATURE_CLOCK_DATA];
	if (data.size < 3 * sizeof(uint64_t) || (uint32_t)span_u64_at(data, 0) != 1)
		return NULL;
	TRY(trace_writer_property(writer, PROPERTY_CLOCK_WALL, "%" PRIu64, span_u64_at(data, 1)));
	return trace_writer_property(writer, PROPERTY_CLOCK_TIME, "%" PRIu64, span_u64_at(data, 2));
}

struct error *perfdata_write_properties(const struct perfdata_file *file,
					struct trace_writer *writer)
{
	for (const struct text_feature *text = perfdata_text_features; text->property; text++) {
		const char *value = text->feature == FEATURE_ARCH
					    ? perfdata_arch_name(file)
					    : perfdata_feature_text(file, text->feature);
		TRY(write_bytes(writer, text->property, span_of_string(value)));
	}
	TRY(write_tool(file, writer));
	TRY(write_command(file, writer));
	TRY(write_cpus(file, writer));
	TRY(write_pmus(file, writer));
	TRY(write_clock(file, writer));
	TRY(write_bytes(writer, PROPERTY_AUXTRACE_INFO, file->auxtrace_info));
	return write_bytes(writer, PROPERTY_TIME_CONV, file->time_conv);
}
