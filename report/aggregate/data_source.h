/* Puts the kernel's perf_mem_data_src word into words. Each appends "N/A" if it says nothing. */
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
