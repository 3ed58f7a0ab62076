/*
 * The kernel's perf records, between their bytes and a struct. The layout of a record depends on
 * the attr of the event that wrote it. A decoded record points into the bytes it came from.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/identity.h"
#include "common/base/perf_abi.h"

/* In a trace's table of records, the types of region marks. Their body is the region's name. */
#define RECORD_REGION_BEGIN 0x7001
#define RECORD_REGION_END 0x7002
/* The moment at which a thread reached what `record --trigger` names. It has no body. */
#define RECORD_TRIGGER 0x7003

/* The pid of the kernel's own mappings. */
#define KERNEL_PID UINT32_MAX

/* Who wrote a record and when: fields of a sample, and the trailer of any other record. */
struct record_origin {
	/* These three are UINT32_MAX when not recorded. */
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint64_t time_ns;
	uint64_t id;
	uint64_t stream_id;
};

struct kernel_sample {
	uint64_t ip;
	uint64_t data_addr;
	/* From the attr, if the record has none. */
	uint64_t period;
	/* All of PERF_SAMPLE_READ; see counts_decode(). */
	struct span counts;
	/* 64-bit addresses and context markers. */
	struct span callchain;
	struct span raw;
	uint64_t branch_index;
	/* Three 64-bit words for each branch: from, to, flags. */
	struct span branches;
	/* One word for each branch, if recorded. */
	struct span branch_counters;
	/* The ABI word and the registers; empty for ABI 0. */
	struct span user_regs;
	/* The part of the snapshot that was filled. Encoding writes no more than this. */
	struct span user_stack;
	uint64_t weight;
	uint64_t data_source;
	uint64_t transaction;
	struct span interrupt_regs;
	uint64_t physical_addr;
	uint64_t cgroup;
	uint64_t data_page_size;
	uint64_t code_page_size;
	struct span aux;
};

/* MMAP and MMAP2. The latter has either the device and inode or, by `misc`, a build-id. */
struct kernel_mmap {
	uint32_t pid;
	uint32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint32_t major;
	uint32_t minor;
	uint64_t inode;
	uint64_t inode_generation;
	struct identity build_id;
	uint32_t protection;
	uint32_t flags;
	const char *path;
};

struct kernel_comm {
	uint32_t pid;
	uint32_t tid;
	const char *name;
};

/* FORK and EXIT. */
struct kernel_task {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t tid;
	uint32_t parent_tid;
	uint64_t time_ns;
};

/* LOST, and LOST_SAMPLES, which has no id. */
struct kernel_lost {
	uint64_t id;
	uint64_t count;
};

struct kernel_aux {
	uint64_t offset;
	uint64_t size;
	uint64_t flags;
};

/* KSYMBOL: a BPF program or other code that the kernel made or removed. */
struct kernel_ksymbol {
	uint64_t start;
	uint32_t size;
	uint16_t type;
	uint16_t flags;
	const char *name;
};

struct kernel_record {
	uint32_t type;
	uint16_t misc;
	struct record_origin origin;
	/*
	 * What lies between the header and the trailer. When encoding, it is written as it is if
	 * it is not empty; otherwise the member below that fits the type is.
	 */
	struct span body;
	union {
		struct kernel_sample sample;
		struct kernel_mmap mmap;
		struct kernel_comm comm;
		struct kernel_task task;
		struct kernel_lost lost;
		struct kernel_aux aux;
		struct kernel_ksymbol symbol;
	};
};

/* `bytes` is one whole record. Returns false if it is malformed. Never allocates. */
MUST_CHECK bool kernel_record_decode(const struct perf_attr *attr, struct span bytes,
				     struct kernel_record *ret);

/* Fills in the member for the type from `body`, for any record but a sample. False if malformed. */
MUST_CHECK bool kernel_record_decode_body(struct kernel_record *record);

/* Appends the record. Returns false, having added nothing, if it would exceed 65,535 bytes. */
MUST_CHECK bool kernel_record_encode(const struct perf_attr *attr,
				     const struct kernel_record *record, struct buffer *out);

/*
 * The event id in a record, or 0. All the events that share a ring or a file keep it in the same
 * place, so the attr of any one of them serves.
 */
uint64_t kernel_record_id(const struct perf_attr *attr, struct span bytes);

/* The time of a sample or a switch, without decoding it. 0 if it has none, or is neither. */
uint64_t kernel_record_time(const struct perf_attr *attr, struct span bytes);

/* The next whole record at the cursor, or an empty span, with the cursor unmoved, if none is. */
struct span kernel_record_next(struct cursor *cur);
