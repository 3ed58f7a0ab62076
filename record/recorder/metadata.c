#include "record/recorder/metadata.h"

#include <sys/utsname.h>

#include "config.h"
#include "record/pmu/machine.h"

void heading_deinit(struct heading *heading)
{
	vector_deinit(&heading->properties);
	vector_deinit(&heading->notices);
	arena_deinit(&heading->storage);
}

struct error *heading_bytes(struct heading *heading, const char *key, struct span value)
{
	if (value.size == 0)
		return NULL;
	struct trace_property property = {
		.key = arena_strdup(&heading->storage, key),
		.value = span_of(arena_copy(&heading->storage, value), value.size),
	};
	TRY_ALLOC(property.key && property.value.data &&
		  vector_push(&heading->properties, property));
	return NULL;
}

struct error *heading_property(struct heading *heading, const char *key, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&heading->storage, format, arguments);
	va_end(arguments);
	TRY_ALLOC(text);
	return heading_bytes(heading, key, span_of_string(text));
}

struct error *heading_notice(struct heading *heading, enum notice_kind kind, const char *format,
			     ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct trace_notice notice = { kind, arena_vprintf(&heading->storage, format, arguments),
				       0 };
	va_end(arguments);
	TRY_ALLOC(notice.text && vector_push(&heading->notices, notice));
	return NULL;
}

/* Vendors' mapfiles write "GenuineIntel-6-4F-1" where perf.data has "GenuineIntel,6,79,1". */
static struct error *describe_cpuid(struct heading *heading, const char *cpuid)
{
	const char *dash = strchr(cpuid, '-');
	if (!dash)
		return heading_bytes(heading, PROPERTY_CPUID, span_of_string(cpuid));
	char *rest;
	unsigned long family = strtoul(dash + 1, &rest, 10);
	unsigned long model = strtoul(rest + !!*rest, &rest, 16);
	unsigned long stepping = strtoul(rest + !!*rest, NULL, 16);
	return heading_property(heading, PROPERTY_CPUID, "%.*s,%lu,%lu,%lu", (int)(dash - cpuid),
				cpuid, family, model, stepping);
}

struct error *heading_describe_machine(struct heading *heading)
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
		TRY(heading_bytes(heading, facts[i][0], span_of_string(facts[i][1])));
	TRY(describe_cpuid(heading, cpu.cpuid));
	return heading_property(heading, PROPERTY_CPUS, "%ld", sysconf(_SC_NPROCESSORS_ONLN));
}

struct error *heading_write(const struct heading *heading, struct trace_writer *writer)
{
	vector_for_each(property, &heading->properties)
		TRY(trace_writer_add(writer, TRACE_PROPERTIES, property, NULL));
	vector_for_each(notice, &heading->notices)
		TRY(trace_writer_add(writer, TRACE_NOTICES, notice, NULL));
	return NULL;
}
