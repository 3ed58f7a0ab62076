/* What the files of `pmrec script` share: the fields, and the state of a listing. */
#pragma once

#include "report/script/text_cache.h"
#include "report/script/tracepoint.h"
#include "report/text/header.h"

enum script_field {
	SHOW_HOST,
	SHOW_COMM,
	SHOW_PID,
	SHOW_TID,
	SHOW_CPU,
	SHOW_TIME,
	SHOW_PERIOD,
	SHOW_EVENT,
	SHOW_TRACE,
	SHOW_REGION,
	SHOW_ADDR,
	SHOW_DATA_SRC,
	SHOW_WEIGHT,
	SHOW_PHYS_ADDR,
	SHOW_DATA_PAGE_SIZE,
	SHOW_CODE_PAGE_SIZE,
	SHOW_TRANSACTION,
	SHOW_CGROUP,
	SHOW_COUNT,
	SHOW_AUX,
	SHOW_IP,
	SHOW_SYM,
	SHOW_SYMOFF,
	SHOW_DSO,
	SHOW_SRCLINE,
	SHOW_UREGS,
	SHOW_IREGS,
	SHOW_BRSTACK,
	SHOW_BRSTACKSYM,
	SHOW_FLAGS,
	SCRIPT_FIELD_COUNT,
};

/* Sets of fields, a BIT() for each. */
struct field_choice {
	uint64_t added;
	uint64_t removed;
};

/* Reads "comm,tid" (just these) or "+srcline,-period" (changes to the default). */
MUST_CHECK struct error *field_choice_parse(struct field_choice *choice, const char *text);
/* What to show of an event. By default that is everything that it recorded. */
uint64_t field_choice_apply(const struct field_choice *choice, const struct trace *trace,
			    uint32_t event);
const char *script_field_name(enum script_field field);
/* False unless the field is one plain number in the sample. */
bool script_field_number(enum script_field field, const struct trace_sample *sample, uint64_t *ret);

struct named_register {
	struct short_text name;
	uint64_t value;
};

/* The registers that samples hold, and those that the user asked for; unwinding adds the rest. */
struct register_masks {
	uint64_t stored;
	uint64_t wanted;
};

struct register_masks user_register_masks(const struct trace_event *event);
struct register_masks interrupt_register_masks(const struct trace_event *event);

/* Unpacks the wanted registers of a sample, of which there are at most 64. Returns how many. */
size_t registers_unpack(enum arch arch, struct register_masks masks, struct span words,
			struct named_register *ret);

/* What the times that are shown count from. Each recording starts afresh. */
struct script_clock {
	enum {
		TIME_AS_RECORDED,
		TIME_SINCE_FIRST,
		TIME_SINCE_LAST
	} kind;
	/* One more than the recording that `zero_ns` is from. */
	uint32_t recording;
	uint64_t zero_ns;
};

struct script {
	struct input *input;
	FILE *out;
	struct json_writer json;
	struct field_choice choice;
	bool nanoseconds;
	struct script_clock clock;
	bool hide_stacks;
	struct tracepoint_decoder tracepoints;
	/* The parts of lines that recur. */
	struct text_cache texts;

	/* Of the present sample or record. */
	uint64_t fields;
	uint32_t recording;
	/* Whether its calls are a stack, as opposed to just where it was. */
	bool has_stack;
	call_vector calls;
	/* The text that has not been written yet, which ends with the present line. */
	struct buffer line;
	struct buffer scratch;
};

static inline bool script_shows(const struct script *script, enum script_field field)
{
	return script->fields & BIT(field);
}

static inline uint64_t script_address(const struct script *script, uint32_t thread, uint32_t frame)
{
	const struct trace *trace = script->input->trace;
	return trace_runtime_addr(trace, thread, &trace->frames.items[frame]);
}

/* With a relative clock, the time of the next line. Only a late record makes it negative. */
int64_t script_next_time(struct script *script, uint64_t time_ns);

/* Whose a line is, and when. */
struct script_origin {
	const char *comm;
	uint32_t pid, tid, cpu;
	uint64_t time_ns;
};

/* One way of printing. Samples find their calls in `calls`. */
struct script_printer {
	void (*sample)(struct script *script, const struct script_origin *origin,
		       const struct trace_sample *sample);
	/* `type` is perf's name for it, without PERF_RECORD_. */
	void (*record)(struct script *script, const struct script_origin *origin, const char *type,
		       const char *details);
};

extern const struct script_printer script_text_printer, script_json_printer;

/* Writes the text that the text printer holds back. */
void script_flush(struct script *script);

/* Appends bytes in hexadecimal. */
void script_put_hex(struct span bytes, struct buffer *out);
/* Appends "load|LVL L1 hit|SNP none|TLB L1 hit|LCK no". */
void script_put_data_source(uint64_t source, struct buffer *out);
