/* Reads the kernel's perf_mem_data_src word. Each `put` appends "N/A" if it says nothing. */
#pragma once

#include "common/base/buffer.h"

/* "L1 hit", "RAM hit", "remote L3 miss" */
void data_source_put_level(uint64_t source, struct buffer *out);
/* "L1 or L2 hit" */
void data_source_put_tlb(uint64_t source, struct buffer *out);
/* "none", "hit modified" */
void data_source_put_snoop(uint64_t source, struct buffer *out);
/* "yes" or "no" */
void data_source_put_locked(uint64_t source, struct buffer *out);
/* "load", "store" */
void data_source_put_operation(uint64_t source, struct buffer *out);

/* Whether it is a load or a store at all. */
bool data_source_is_access(uint64_t source);
/* Whether the access is a store or is locked; and whether any level of memory is named. */
bool data_source_writes(uint64_t source);
bool data_source_has_level(uint64_t source);

enum snoop_result {
	SNOOP_UNKNOWN,
	SNOOP_CLEAN,
	/* Another core's cache gave the data. Arm does not say whether it was modified there. */
	SNOOP_PEER,
	SNOOP_MODIFIED,
};

enum snoop_result data_source_snoop_result(uint64_t source);
