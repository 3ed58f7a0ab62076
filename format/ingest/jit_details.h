/* Stores the instructions and lines that a jitdump file gives for a piece of code that was hit. */
#pragma once

#include "format/ingest/jit_files.h"
#include "format/trace/writer.h"

MUST_CHECK struct error *jit_details_write(const struct jit_files *files,
					   const struct jit_code *code,
					   const struct trace_symbol *symbol,
					   struct trace_writer *writer);
