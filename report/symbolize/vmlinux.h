/* The file of a recorded kernel, and how far that kernel was moved from its linked addresses. */
#pragma once

#include "common/binary/elf/locator.h"
#include "format/trace/trace.h"

/* A row for a table of options. */
#define VMLINUX_OPTION(type, member)                                  \
	{                                                             \
		'k', "vmlinux", "FILE", "the recorded kernel's file", \
			OPTION_AT(TEXT, type, member)                 \
	}

struct vmlinux {
	struct binary *binary;
	/* A runtime address less this is an address in the file. */
	uint64_t slide;
};

/*
 * Takes `path`, or with NULL looks in the usual places. The file must have the module's build-id.
 */
MUST_CHECK struct error *vmlinux_init(struct vmlinux *vmlinux, const struct trace *trace,
				      const struct locator *locator, uint32_t module,
				      const char *path);
void vmlinux_deinit(struct vmlinux *vmlinux);

/* The address that `_text` had in a recorded kernel, or 0. */
uint64_t recorded_text_start(const struct trace *trace, uint32_t module);
