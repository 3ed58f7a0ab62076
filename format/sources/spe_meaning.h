/*
 * What a record of Arm SPE says about a memory access or a branch, in the terms that the kernel
 * uses for the samples of other CPUs. The views then need to know nothing of SPE.
 */
#pragma once

#include "common/base/perf_abi.h"
#include "format/sources/spe_packets.h"

/* Whether a CPU encodes data sources as Arm's own cores do. `cpuid` is its MIDR, in hex. */
bool spe_knows_sources_of(const char *cpuid);

/* As PERF_SAMPLE_DATA_SRC. It is 0 for an operation that is no load or store. */
uint64_t spe_data_source(const struct spe_record *record, bool knows_sources);

/* For a record of the class SPE_BRANCH. One that was not taken leads to the next instruction. */
struct perf_branch_entry spe_branch(const struct spe_record *record);
