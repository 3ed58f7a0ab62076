/*
 * What a trace holds: a set of tables, each with a struct for its rows. docs/format.md is the
 * specification; every number here is part of the format and never changes.
 *
 * Rows refer to each other by id. Ids start at 1, and 0 means none or unknown. Text is never
 * NULL in a row that was read. A member named `recording` is not stored: the reader sets it to
 * the index of the file that the row came from.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/base/identity.h"
#include "common/base/perf_abi.h"

/* The numbers only name the tables. What each is like, and what it refers to, is in schema.c. */
enum trace_table {
	TRACE_END = 0,
	TRACE_PROPERTIES = 1,
	TRACE_NOTICES = 2,
	TRACE_EVENTS = 3,
	TRACE_TALLIES = 4,
	TRACE_MODULES = 5,
	TRACE_PROCESSES = 6,
	TRACE_THREADS = 7,
	TRACE_MAPPINGS = 8,
	TRACE_FRAMES = 9,
	TRACE_STACKS = 10,
	TRACE_REGIONS = 11,
	TRACE_SYMBOLS = 12,
	TRACE_RECORDS = 13,
	TRACE_AUX = 14,
	TRACE_SAMPLES = 15,
	TRACE_LINES = 16,
	TRACE_CODE = 17,
	TRACE_SOURCES = 18,
	TRACE_FEATURES = 19,
	TRACE_FUNCTIONS = 20,
	TRACE_STATES = 21,
	TRACE_ARGUMENTS = 22,
	TRACE_ALLOCATIONS = 23,
	TRACE_ACCESSES = 24,
	TRACE_TABLE_COUNT,
};

/*
 * Something new in an old table that a reader must know, or else it would show a wrong result.
 * A reader refuses a trace that uses a feature it does not know. A trace stores them by name.
 */
enum trace_feature_id {
	FEATURE_NONE,
	/* Events state their unit. */
	FEATURE_UNITS,
	/* Frames name a row of the functions table. */
	FEATURE_MANAGED_FRAMES,
	/* Samples end with STACK_CUT_SKID. */
	FEATURE_SKID_CUTS,
	/* Lines and code of a JIT have a slot. */
	FEATURE_GENERATED_CODE,
	FEATURE_COUNT,
};

struct trace_feature {
	const char *name;
};

/* A fact about the recording. A later row replaces an earlier one with the same key. */
struct trace_property {
	const char *key;
	/* Mostly text, with numbers in decimal. Once read, it has a NUL behind it. */
	struct span value;
	uint32_t recording;
};

#define PROPERTY_TOOL "tool"	   /* "pmrec 1.0.0", or the tool whose file was imported */
#define PROPERTY_COMMAND "command" /* the recorder's command line, quoted as for a shell */
#define PROPERTY_TARGET "target"   /* what was recorded: "./app -n 3", "pid 12", "all CPUs" */
#define PROPERTY_HOST "host"
#define PROPERTY_ARCH "arch"		 /* as `uname -m` */
#define PROPERTY_KERNEL "kernel"	 /* as `uname -r` */
#define PROPERTY_CPU "cpu"		 /* the model's name */
#define PROPERTY_CPUID "cpuid"		 /* as in perf.data: "GenuineIntel,6,85,4" */
#define PROPERTY_CPUS "cpus"		 /* how many were online */
#define PROPERTY_CLOCK "clock"		 /* of all times: "monotonic", "perf", ... */
#define PROPERTY_CLOCK_TIME "clock.time" /* one moment on that clock, in nanoseconds, */
#define PROPERTY_CLOCK_WALL "clock.wall" /* and the same moment since 1970 */
#define PROPERTY_SPAN_START "span.start" /* the time that the trace covers */
#define PROPERTY_SPAN_END "span.end"
#define PROPERTY_EXIT_STATUS "exit-status" /* of the command, as a shell gives it */
#define PROPERTY_COVERAGE "coverage"	   /* the percentage of CPU time sampled, if it is low */
#define PROPERTY_ROUTINE "routine-notice"  /* the text of a substitution that needs no warning */
#define PROPERTY_PMU_PREFIX "pmu."	   /* "pmu.NAME" is that PMU's type */
#define PROPERTY_AUXTRACE_INFO "auxtrace-info" /* binary: the body of perf's AUXTRACE_INFO */
#define PROPERTY_TIME_CONV "time-conv"	       /* binary: the body of perf's TIME_CONV */

/* The labels that the user gave, as a list of labels.h. */
#define PROPERTY_LABELS "labels"
/* The process that the recorder started. */
#define PROPERTY_COMMAND_PID "command-pid"
/* "1" if wake-ups were recorded, so that a thread's wait for a CPU is told from being blocked. */
#define PROPERTY_WAKERS "wakers"
/* The lower rate, in Hz, at which Python threads were sampled because they had to be stopped. */
#define PROPERTY_PYTHON_FREQUENCY "python-frequency"
/* The same in all the files of a heap profile that is written to several. */
#define PROPERTY_HEAP_SERIES "heap-series"

enum notice_kind {
	/* Worth knowing; shown by info. */
	NOTICE_NOTE = 0,
	/* Makes the profile doubtful, and so heads every report. */
	NOTICE_WARNING = 1,
	/* Something else than was asked for has been recorded. Heads every report too. */
	NOTICE_SUBSTITUTION = 2,
};

struct trace_notice {
	uint32_t kind;
	const char *text;
	uint32_t recording;
};

enum trace_event_flags {
	/* Carries mappings and task changes, and has no samples of its own. */
	EVENT_SIDE_BAND = 1,
	/* Its samples are times that a thread was blocked; their period is in nanoseconds. */
	EVENT_OFF_CPU = 2,
	/* Writes to an AUX buffer. */
	EVENT_AUX = 4,
	/* Its samples follow from the table of allocations; see heap_events.h. */
	EVENT_HEAP = 8,
};

/* What an event's periods measure. */
enum event_unit {
	/* It follows from the attr and the flags, as for every event that the kernel counts. */
	UNIT_UNSTATED = 0,
	UNIT_COUNT = 1,
	UNIT_NANOSECONDS = 2,
	UNIT_BYTES = 3,
};

struct trace_event {
	/* What was recorded ("cpu-clock:u"), and what was asked for ("r003c:upp"). */
	const char *name;
	const char *requested;
	const char *pmu;
	uint32_t flags;
	/* The event that leads its group; 0 if it leads or stands alone. */
	uint32_t leader;
	struct perf_attr attr;
	struct perf_attr requested_attr;
	/* A tracepoint's `format` file. */
	const char *format;
	/* An enum event_unit. Read it through event_unit(). */
	uint32_t unit;
};

/* Never UNIT_UNSTATED. A unit from a later pmrec is taken for a count. */
static inline enum event_unit event_unit(const struct trace_event *event)
{
	if (event->unit != UNIT_UNSTATED)
		return event->unit <= UNIT_BYTES ? (enum event_unit)event->unit : UNIT_COUNT;
	bool is_time = attr_is_clock(&event->attr) || event->flags & EVENT_OFF_CPU;
	return is_time ? UNIT_NANOSECONDS : UNIT_COUNT;
}

enum tally_kind {
	/* Samples lost: to a full ring, in the PMU's driver, and because pmrec fell behind. */
	TALLY_LOST_RING = 0,
	TALLY_LOST_DRIVER = 1,
	TALLY_LOST_RECORDER = 2,
	/* Mappings and task changes lost, so that names may be missing or wrong. */
	TALLY_LOST_SIDE_BAND = 3,
	/* What PERF_FORMAT_LOST counted beyond the ring's overflow, such as missed timer ticks. */
	TALLY_MISSED = 4,
	TALLY_THROTTLES = 5,
	/* Records that could not be decoded. */
	TALLY_MALFORMED = 6,
	/* CPU time that the command used, in nanoseconds. */
	TALLY_USER_TIME = 7,
	TALLY_SYSTEM_TIME = 8,
	/* The event's count, and its enabled and running times. */
	TALLY_COUNT = 9,
	TALLY_TIME_ENABLED = 10,
	TALLY_TIME_RUNNING = 11,
	/* How often the command had to give up its CPU to another task. */
	TALLY_PREEMPTIONS = 12,
	/* Records of context switches and wake-ups that were lost. They are no samples. */
	TALLY_LOST_SWITCHES = 13,
	/* Short waits that have no sample of their own, because another stands for them. */
	TALLY_THINNED_WAITS = 14,
	/*
	 * Records that came after later ones had been stored; and those that this may have spoiled.
	 */
	TALLY_LATE = 15,
	TALLY_MISORDERED = 16,
	/* Samples whose innermost regions are missing, being deeper than TRACE_MAX_REGION_DEPTH. */
	TALLY_DEEP_REGIONS = 17,
	/* The periods of the samples that were in an interpreter, and yet lack its frames. */
	TALLY_WITHOUT_MANAGED_FRAMES = 18,
	/* The pieces of AUX data in which Arm SPE passed over an operation, being busy with
	 * another. */
	TALLY_COLLISIONS = 19,
	/* Sampled allocations, and frees of sampled blocks, that did not reach the recorder. */
	TALLY_LOST_ALLOCATIONS = 20,
	TALLY_LOST_FREES = 21,
	TALLY_KIND_COUNT,
};

/* An amount to add to a total, of one event or, with event 0, of the whole recording. */
struct trace_tally {
	uint32_t kind;
	uint32_t event;
	uint64_t amount;
};

/* For files and the vdso, offsets in a module are file offsets; otherwise, runtime addresses. */
enum module_kind {
	/* Memory that no file backs, JIT code included. Each process has its own. */
	MODULE_ANONYMOUS = 0,
	MODULE_FILE = 1,
	MODULE_VDSO = 2,
	MODULE_KERNEL = 3,
	/* A loadable module or a BPF program. */
	MODULE_KERNEL_EXTENSION = 4,
	/* Code that an interpreter runs, such as a Python file. It has no addresses. */
	MODULE_MANAGED = 5,
};

enum trace_module_flags {
	/* The recorder could not read the file, or found another in its place. */
	MODULE_UNREADABLE = 1,
	/* Its names come from a file that nothing could be checked against. */
	MODULE_UNVERIFIED = 2,
};

/* One binary, shared by every process that maps it. */
struct trace_module {
	uint32_t kind;
	uint32_t flags;
	/* The same in every epoch of a recording, and different for each of its modules. */
	uint64_t serial;
	/* As the kernel gave it: "/usr/bin/ls", "[vdso]", "//anon", "[kernel.kallsyms]_text". */
	const char *path;
	/* As shown: "ls", "[vdso]", "[JIT] tid 12", "[kernel.kallsyms]", "[ext4]". */
	const char *name;
	struct identity identity;
	/*
	 * The segments of the file that ran, as binary_put_layout() gives them, if they are known.
	 */
	struct span layout;
	uint32_t recording;
};

/* One address space: a fork or an exec starts a new one. */
struct trace_process {
	uint32_t pid;
	/* The process whose mappings this one began with, or 0. */
	uint32_t parent;
	uint32_t recording;
};

/* A thread under one name. Renaming it, or moving it to another cgroup, starts a new row. */
struct trace_thread {
	uint32_t process;
	uint32_t tid;
	const char *comm;
	/* A list of labels.h. */
	struct span labels;
};

/* How a process was started. A later row of the same process replaces an earlier one. */
struct trace_arguments {
	uint32_t process;
	/* For a process that is older than the recording, and so has no FORK; else TRACE_NONE. */
	uint32_t parent_pid;
	/* Each argument ends with a NUL. Empty if they are not known. */
	struct span text;
};

enum thread_state {
	/* The recording was paused, or records were lost. */
	THREAD_UNKNOWN = 0,
	THREAD_RUNNING = 1,
	/* Waiting for a CPU. */
	THREAD_RUNNABLE = 2,
	THREAD_BLOCKED = 3,
	THREAD_EXITED = 4,
};

enum state_cause {
	CAUSE_NONE = 0,
	/* What woke the thread. */
	CAUSE_THREAD = 1,
	CAUSE_INTERRUPT = 2,
	CAUSE_TIMER = 3,
	CAUSE_PREEMPTED = 4,
	CAUSE_CREATED = 5,
	/* Nothing changed: the thread was found in this state, or a new file states it again. */
	CAUSE_FOUND = 6,
	/* A signal or another thread's exit ended it. Known only where wake-ups are. */
	CAUSE_KILLED = 7,
};

/* A thread's state from `time_ns` until its next row. Follow a thread by its tid. */
struct trace_state {
	uint32_t thread;
	uint32_t state;
	uint32_t cause;
	/*
	 * The thread that woke or created it. That one may have exited, or have no states at all.
	 */
	uint32_t waker;
	uint64_t time_ns;
};

enum block_change {
	BLOCK_NONE = 0,
	BLOCK_ALLOCATED = 1,
	BLOCK_FREED = 2,
	/* Its process has exited, or executed another program, without freeing it. */
	BLOCK_LEFT = 3,
	/* It was allocated before this file began. Ignore the row if the block is known. */
	BLOCK_CARRIED_OVER = 4,
};

/* What happens to a sampled block of the heap. Rows are in order of time. */
struct trace_allocation {
	uint32_t change;
	/* These, and those behind the time, are 0 where a block ends. */
	uint32_t thread;
	uint32_t stack;
	/* As a sample's. */
	uint32_t flags;
	uint32_t region;
	/* Counts a recording's blocks from 1. */
	uint64_t block;
	uint64_t time_ns;
	/* What was asked for, and how many bytes and calls the block stands for. */
	uint64_t size;
	uint64_t bytes;
	uint64_t calls;
};

struct trace_mapping {
	/* 0 for the kernel's mappings. */
	uint32_t process;
	uint32_t module;
	/* Tells apart the places where one process has mapped one module. */
	uint32_t slot;
	uint64_t time_ns;
	uint64_t start;
	uint64_t size;
	/* The kernel's `pgoff`: the file offset of `start`, where a file is mapped. */
	uint64_t offset;
	uint32_t protection;
	uint32_t flags;
	/* The device's major number in the high half and its minor in the low. */
	uint64_t device;
	uint64_t inode;
	uint64_t inode_generation;
};

enum trace_frame_flags {
	/* A return address: the call, and so the function and line, are one byte back. */
	FRAME_RETURN = 1,
	/* In anonymous memory where this module was mapped before, as with code on huge pages. */
	FRAME_GUESSED = 2,
	/* The address of data. */
	FRAME_DATA = 4,
};

/* A function that has no machine code of its own, such as a Python function. */
struct trace_function {
	/* As shown: "Parser.parse". */
	const char *name;
	/* The path of its source, and the line where it begins. Empty and 0 if unknown. */
	const char *file;
	uint32_t first_line;
};

/*
 * A place in code or data. A native frame is an address made independent of its process; with
 * module 0, `offset` is the runtime address. A managed frame is a line of a `function`: its
 * module is of the kind MODULE_MANAGED, and `offset` is the line's number, or 0 if unknown.
 */
struct trace_frame {
	uint32_t module;
	/* The mapping's slot. In anonymous memory it tells apart JIT code at one address. */
	uint32_t slot;
	uint32_t flags;
	uint64_t offset;
	/* 0 in a native frame. */
	uint32_t function;
};

static inline bool frame_is_managed(const struct trace_frame *frame)
{
	return frame->function != 0;
}

/* The offset at which to look up a frame's function and line. */
static inline uint64_t frame_lookup_offset(const struct trace_frame *frame)
{
	return frame->offset - (frame->flags & FRAME_RETURN ? 1 : 0);
}

/* A frame, and the stack of its callers. `caller` is always less than the row's own id. */
struct trace_stack {
	uint32_t caller;
	uint32_t frame;
};

/* The recorder keeps this many of the regions that a thread is in. */
#define TRACE_MAX_REGION_DEPTH 256

/* A marked region of code, inside the one named by `parent`, which is less than its own id. */
struct trace_region {
	uint32_t parent;
	const char *name;
};

/* A function or object that was hit. */
struct trace_symbol {
	uint32_t module;
	/* In anonymous memory, the slot of the frames that it names; otherwise 0. */
	uint32_t slot;
	uint64_t offset;
	uint64_t size;
	/* Mangled. Empty for a function known only from the unwind table. */
	const char *name;
};

/* A kernel record other than a sample or a mapping: `body` lacks its header and trailer. */
struct trace_record {
	uint32_t type;
	uint32_t misc;
	uint32_t event;
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint64_t time_ns;
	struct span body;
	uint32_t recording;
};

enum trace_aux_flags {
	/* Data is missing before this piece. */
	AUX_AFTER_GAP = 1,
	/* Taken from a buffer that overwrites itself. */
	AUX_SNAPSHOT = 2,
	/* Continues the row before it, with which it was one piece. */
	AUX_CONTINUED = 4,
};

/* A piece of an AUX stream. */
struct trace_aux {
	uint32_t event;
	/* Counts the recording's AUX buffers from 0. */
	uint32_t stream;
	/* Either may be TRACE_NONE. */
	uint32_t cpu;
	uint32_t tid;
	uint32_t flags;
	uint64_t time_ns;
	/* Where the piece lies in its stream, and perf's `reference`: a hardware time, or 0. */
	uint64_t offset;
	uint64_t reference;
	struct span data;
	uint32_t recording;
};

/* A pid, tid or CPU that is not known. */
#define TRACE_NONE UINT32_MAX

/* How a sample's stack ends at its root. */
enum stack_end {
	/* No stack was asked for, or it is the kernel's alone. */
	STACK_NONE = 0,
	/* The walk reached the thread's entry point. */
	STACK_COMPLETE = 1,
	/* From frame pointers or branch records, which cannot tell whether they are complete. */
	STACK_UNCHECKED = 2,
	/* Cut: deeper than the snapshot, at code without unwind information, at the depth limit. */
	STACK_CUT_SNAPSHOT = 3,
	STACK_CUT_NO_RULE = 4,
	STACK_CUT_DEPTH = 5,
	/* An off-CPU sample for which the kernel gave no stack. */
	STACK_MISSING = 6,
	/* Reached the entry point, but through code without unwind information, such as a JIT's. */
	STACK_GUESSED = 7,
	/* Cut: a precise sample's function had returned when the interrupt took the stack. */
	STACK_CUT_SKID = 8,
	/* Cut: the outer calls were made before a hardware trace began or resumed. Never stored. */
	STACK_CUT_UNTRACED = 9,
	STACK_END_COUNT,
};

/* The low 16 bits of a sample's flags are the record's `misc`; the next 4 are its stack_end. */
#define SAMPLE_STACK_END_SHIFT 16
/* A further count of the sample before it, for another member of the group: no sample itself. */
#define SAMPLE_MEMBER 0x100000
/* A piece of a wait that had not ended by the end of this piece. */
#define SAMPLE_WAIT_CONTINUES 0x200000

static inline enum stack_end sample_stack_end(uint64_t flags)
{
	uint64_t end = flags >> SAMPLE_STACK_END_SHIFT & 15;
	return end < STACK_END_COUNT ? (enum stack_end)end : STACK_UNCHECKED;
}

static inline bool stack_end_is_cut(enum stack_end end)
{
	return (end >= STACK_CUT_SNAPSHOT && end <= STACK_CUT_DEPTH) || end >= STACK_CUT_SKID;
}

/* Fields that the event's sample_type lacks are 0 or empty, except as noted. */
struct trace_sample {
	uint32_t event;
	/* TRACE_NONE if not recorded. */
	uint32_t cpu;
	uint32_t thread;
	/* The leaf, which is the sampled address. */
	uint32_t stack;
	uint32_t flags;
	uint64_t time_ns;
	/* The sample's weight, always set. With counts, how far the count rose. */
	uint64_t period;
	uint32_t region;
	uint64_t id;
	uint64_t stream_id;
	uint64_t data_addr;
	uint32_t data_frame;
	uint64_t weight;
	uint64_t data_source;
	uint64_t transaction;
	uint64_t physical_addr;
	uint64_t cgroup;
	uint64_t data_page_size;
	uint64_t code_page_size;
	/* PERF_SAMPLE_READ, as the kernel gave it. */
	uint64_t count;
	uint64_t time_enabled;
	uint64_t time_running;
	uint64_t count_lost;
	uint64_t branch_index;
	/* Two 32-bit frame ids for each branch, from and to; see sample_branch(). */
	struct span branch_frames;
	/* The kernel's 64-bit flags for each branch, then its counters for each if recorded. */
	struct span branch_flags;
	struct span raw;
	/* The ABI word, then the registers of the attr's mask. */
	struct span user_regs;
	struct span interrupt_regs;
	/* Only with --keep-stacks. */
	struct span user_stack;
	struct span aux;

	/* These are for off-CPU samples, whose `data_addr` is the futex. See syscall_name.h. */
	uint32_t syscall;
	/* An enum state_cause, with the waking thread and its stack. Only a last piece has them. */
	uint32_t wake_cause;
	uint32_t waker;
	uint32_t waker_stack;
	/* How long the wait had lasted before this piece of it. */
	uint64_t waited_ns;
	/* Where waits were thinned: how many this one stands for, and its own length. Else 0. */
	uint32_t wait_count;
	uint64_t wait_ns;
};

/* The columns of the samples table, in the order of the members above. */
enum sample_column {
	COLUMN_EVENT,
	COLUMN_CPU,
	COLUMN_THREAD,
	COLUMN_STACK,
	COLUMN_FLAGS,
	COLUMN_TIME,
	COLUMN_PERIOD,
	COLUMN_REGION,
	COLUMN_ID,
	COLUMN_STREAM_ID,
	COLUMN_DATA_ADDR,
	COLUMN_DATA_FRAME,
	COLUMN_WEIGHT,
	COLUMN_DATA_SOURCE,
	COLUMN_TRANSACTION,
	COLUMN_PHYSICAL_ADDR,
	COLUMN_CGROUP,
	COLUMN_DATA_PAGE_SIZE,
	COLUMN_CODE_PAGE_SIZE,
	COLUMN_COUNT,
	COLUMN_TIME_ENABLED,
	COLUMN_TIME_RUNNING,
	COLUMN_COUNT_LOST,
	COLUMN_BRANCH_INDEX,
	COLUMN_BRANCH_FRAMES,
	COLUMN_BRANCH_FLAGS,
	COLUMN_RAW,
	COLUMN_USER_REGS,
	COLUMN_INTERRUPT_REGS,
	COLUMN_USER_STACK,
	COLUMN_AUX,
	COLUMN_SYSCALL,
	COLUMN_WAKE_CAUSE,
	COLUMN_WAKER,
	COLUMN_WAKER_STACK,
	COLUMN_WAITED,
	COLUMN_WAIT_COUNT,
	COLUMN_WAIT_LENGTH,
	SAMPLE_COLUMN_COUNT,
};

struct sample_branch {
	uint32_t from_frame;
	uint32_t to_frame;
	/* The bit fields of the kernel's perf_branch_entry: bit 0 is "mispredicted". */
	uint64_t flags;
};

static inline size_t sample_branch_count(struct span branch_frames)
{
	return branch_frames.size / sizeof(uint64_t);
}

/* Branches run from the newest to the oldest. */
static inline struct sample_branch sample_branch(struct span branch_frames,
						 struct span branch_flags, size_t index)
{
	uint64_t frames = span_u64_at(branch_frames, index);
	return (struct sample_branch){ (uint32_t)frames, (uint32_t)(frames >> 32),
				       span_u64_at(branch_flags, index) };
}

/*
 * Where a range of code comes from. Depth 0 is the innermost inlined call; the same range has a
 * row for each caller out to the real function.
 */
struct trace_line {
	uint32_t module;
	uint64_t offset;
	uint64_t size;
	uint32_t depth;
	/* Mangled, where the debug information has that. */
	const char *function;
	const char *file;
	uint32_t line;
	/* Where the function is defined, or 0. */
	uint32_t first_line;
	/* As a symbol's. */
	uint32_t slot;
};

/* A function's machine code. */
struct trace_code {
	uint32_t module;
	uint64_t offset;
	/* The address that the binary was linked for, as a disassembler shows it. */
	uint64_t elf_vaddr;
	struct span bytes;
	/* An enum arch, since a process can be 32-bit. 0 for the recording's own. */
	uint32_t arch;
	/* As a symbol's. */
	uint32_t slot;
};

/* The data that an instruction accesses. The outcomes are those of access_names.h. */
struct trace_access {
	uint32_t module;
	uint64_t offset;
	uint32_t outcome;
	const char *type;
	const char *field;
	/* The same for the access that a sample here is charged to, if it is not precise. */
	uint32_t charged_outcome;
	const char *charged_type;
	const char *charged_field;
};

enum trace_source_flags {
	/* The file had changed since the binary was built. */
	SOURCE_NEWER = 1,
};

/* Consecutive lines of a source file. */
struct trace_source {
	const char *file;
	uint32_t first_line;
	uint32_t flags;
	const char *text;
};
