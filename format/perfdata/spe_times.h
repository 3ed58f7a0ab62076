/*
 * Arm SPE's samples can wait in a CPU's buffer for many of perf's rounds. So the file is looked
 * through first, to know how far ingest may advance while some of its pieces are yet to be read.
 */
#pragma once

#include "common/base/file.h"
#include "format/sources/spe.h"

/*
 * For each piece of AUX data in the records, gives the earliest time in it or any later one. `view`
 * is what the records lie in, or NULL.
 */
MUST_CHECK struct error *spe_times_collect(const struct spe_source *source,
					   const struct file_view *view, struct span records,
					   u64_vector *ret);
