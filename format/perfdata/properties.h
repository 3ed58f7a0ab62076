/* The features of a perf.data file that describe the machine and the run, as trace properties. */
#pragma once

#include "common/base/arch.h"
#include "format/perfdata/file.h"
#include "format/trace/writer.h"

struct text_feature {
	enum perfdata_feature feature;
	const char *property;
};

/* The features that are one string, and the same as a property. The list ends with NULL. */
extern const struct text_feature perfdata_text_features[];

/* "" if the file lacks the feature. */
const char *perfdata_feature_text(const struct perfdata_file *file, enum perfdata_feature feature);

/* As `uname -m`. A file that does not say may show it by the registers it samples; else "". */
const char *perfdata_arch_name(const struct perfdata_file *file);

MUST_CHECK struct error *perfdata_write_properties(const struct perfdata_file *file,
						   struct trace_writer *writer);

/* The name of a clockid, as in PROPERTY_CLOCK, or NULL. */
const char *perfdata_clock_name(uint32_t clockid);
