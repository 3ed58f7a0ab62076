#include "record/recorder/metadata.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "common/base/clock.h"
#include "config.h"
#include "record/pmu/machine.h"

void metadata_deinit(struct metadata *metadata)
{
	vector_deinit(&metadata->properties);
	vector_deinit(&metadata->notices);
	arena_deinit(&metadata->storage);
}

struct error *metadata_bytes(struct metadata *metadata, const char *key, struct span value)
{
	if (value.size == 0)
		return NULL;
	struct trace_property property = {
		.key = arena_strdup(&metadata->storage, key),
		.value = span_of(arena_copy(&metadata->storage, value), value.size),
	};
	TRY_ALLOC(property.key && property.value.data &&
		  vector_push(&metadata->properties, property));
	return NULL;
}

struct error *metadata_property(struct metadata *metadata, const char *key, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&metadata->storage, format, arguments);
	va_end(arguments);
	TRY_ALLOC(text);
	return metadata_bytes(metadata, key, span_of_string(text));
}

struct error *metadata_notice(struct metadata *metadata, enum notice_kind kind, const char *format,
			      ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct trace_notice notice = { kind, arena_vprintf(&metadata->storage, format, arguments),
				       0 };
	va_end(arguments);
	TRY_ALLOC(notice.text && vector_push(&metadata->notices, notice));
	return NULL;
}

/* Vendors' mapfiles write "GenuineIntel-6-4F-1" where perf.data has "GenuineIntel,6,79,1". */
static struct error *describe_cpuid(struct metadata *metadata, const char *cpuid)
{
	const char *dash = strchr(cpuid, '-');
	if (!dash)
		return metadata_bytes(metadata, PROPERTY_CPUID, span_of_string(cpuid));
	char *rest;
	unsigned long family = strtoul(dash + 1, &rest, 10);
	unsigned long model = strtoul(rest + !!*rest, &rest, 16);
	unsigned long stepping = strtoul(rest + !!*rest, NULL, 16);
	return metadata_property(metadata, PROPERTY_CPUID, "%.*s,%lu,%lu,%lu", (int)(dash - cpuid),
				 cpuid, family, model, stepping);
}

struct error *metadata_describe_machine(struct metadata *metadata)
{
	struct utsname system = { 0 };
	uname(&system);
	struct cpu_identity cpu;
	cpu_identity_read(&cpu);
	const char *const facts[][2] = {
		{ PROPERTY_TOOL, "pmrec " PMREC_VERSION },
		{ PROPERTY_HOST, system.nodename },
		{ PROPERTY_ARCH, system.machine },
		{ PROPERTY_KERNEL, system.release },
		{ PROPERTY_CPU, cpu.model },
	};
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		TRY(metadata_bytes(metadata, facts[i][0], span_of_string(facts[i][1])));
	TRY(describe_cpuid(metadata, cpu.cpuid));
	return metadata_property(metadata, PROPERTY_CPUS, "%ld", sysconf(_SC_NPROCESSORS_ONLN));
}

struct error *metadata_describe_clock(struct metadata *metadata, const struct trace_clock *clock)
{
	TRY(metadata_property(metadata, PROPERTY_CLOCK_TIME, "%" PRIu64,
			      trace_clock_at(clock, clock_now_ns(CLOCK_MONOTONIC))));
	return metadata_property(metadata, PROPERTY_CLOCK_WALL, "%" PRIu64,
				 clock_now_ns(CLOCK_REALTIME));
}

struct span metadata_find(const struct metadata *metadata, const char *key)
{
	vector_for_each(property, &metadata->properties) {
		if (strcmp(property->key, key) == 0)
			return property->value;
	}
	return span_of_string("");
}

struct error *metadata_write(const struct metadata *metadata, struct trace_writer *writer)
{
	vector_for_each(property, &metadata->properties)
		TRY(trace_writer_add(writer, TRACE_PROPERTIES, property, NULL));
	vector_for_each(notice, &metadata->notices)
		TRY(trace_writer_add(writer, TRACE_NOTICES, notice, NULL));
	return NULL;
}
