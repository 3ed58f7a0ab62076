#include "report/aggregate/sort_key.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "report/aggregate/data_source.h"
#include "report/aggregate/wait_keys.h"
#include "report/symbolize/accesses.h"
#include "report/symbolize/origin.h"

#define DEEPEST_REGION_SHOWN 64

static const struct key_spec {
	const char *name;
	const char *title;
	unsigned int sum_by;
	/*
	 * For a key that describes another frame of the sample: the key that it is to that frame.
	 */
	enum sort_key as_place;
} specs[SORT_KEY_COUNT] = {
	[SORT_COMM] = { "comm", "Command", 0, 0 },
	[SORT_PID] = { "pid", "PID", 0, 0 },
	[SORT_TID] = { "tid", "TID", 0, 0 },
	[SORT_CPU] = { "cpu", "CPU", SUM_BY_CPU, 0 },
	[SORT_HOST] = { "host", "Host", 0, 0 },
	[SORT_LABEL] = { LABEL_PREFIX "KEY", "Label", 0, 0 },
	[SORT_REGION] = { "region", "Region", SUM_BY_REGION, 0 },
	[SORT_TIME] = { "time", "From time", SUM_BY_SLICE, 0 },
	[SORT_DSO] = { "dso", "Binary", 0, 0 },
	[SORT_SYMBOL] = { "symbol", "Function", 0, 0 },
	[SORT_SRCFILE] = { "srcfile", "File", 0, SORT_SRCFILE },
	[SORT_SRCLINE] = { "srcline", "Line", 0, SORT_SRCLINE },
	[SORT_ADDRESS] = { "address", "Address", 0, 0 },
	[SORT_ORIGIN] = { "origin", "Origin", 0, SORT_SYMBOL },
	[SORT_VIA] = { "via", "Via", 0, SORT_SYMBOL },
	[SORT_MEM] = { "mem", "Memory level", SUM_BY_MEMORY, 0 },
	[SORT_TLB] = { "tlb", "TLB", SUM_BY_MEMORY, 0 },
	[SORT_SNOOP] = { "snoop", "Snoop", SUM_BY_MEMORY, 0 },
	[SORT_LOCKED] = { "locked", "Locked", SUM_BY_MEMORY, 0 },
	[SORT_SYMBOL_DADDR] = { "symbol_daddr", "Data symbol", SUM_BY_MEMORY, SORT_SYMBOL },
	[SORT_DSO_DADDR] = { "dso_daddr", "Data object", SUM_BY_MEMORY, SORT_DSO },
	[SORT_DADDR] = { "daddr", "Data address", SUM_BY_MEMORY, SORT_ADDRESS },
	[SORT_TYPE] = { "type", "Type", SUM_BY_TYPE, 0 },
	[SORT_FIELD] = { "field", "Field", SUM_BY_TYPE, 0 },
	[SORT_DSO_FROM] = { "dso_from", "From binary", SUM_BY_BRANCH, SORT_DSO },
	[SORT_DSO_TO] = { "dso_to", "To binary", SUM_BY_BRANCH, SORT_DSO },
	[SORT_SYMBOL_FROM] = { "symbol_from", "From", SUM_BY_BRANCH, SORT_SYMBOL },
	[SORT_SYMBOL_TO] = { "symbol_to", "To", SUM_BY_BRANCH, SORT_SYMBOL },
	[SORT_SRCLINE_FROM] = { "srcline_from", "From line", SUM_BY_BRANCH, SORT_SRCLINE },
	[SORT_SRCLINE_TO] = { "srcline_to", "To line", SUM_BY_BRANCH, SORT_SRCLINE },
	[SORT_MISPREDICT] = { "mispredict", "Mispredicted", SUM_BY_BRANCH, 0 },
	[SORT_STATE] = { "state", "State", 0, 0 },
	[SORT_SYSCALL] = { "syscall", "System call", SUM_BY_WAIT, 0 },
	[SORT_LOCK] = { "lock", "Lock", SUM_BY_WAIT, 0 },
	[SORT_WAKER] = { "waker", "Woken by", SUM_BY_WAKER, 0 },
	[SORT_WAKER_ORIGIN] = { "waker_origin", "Woken in", SUM_BY_WAKER, 0 },
};

static const char *label_key_at(const struct sort_keys *keys, size_t index)
{
	return keys->labels[index] + strlen(LABEL_PREFIX);
}

const char *sort_key_name(const struct sort_keys *keys, size_t index)
{
	enum sort_key key = keys->items[index];
	return key == SORT_LABEL ? keys->labels[index] : specs[key].name;
}

const char *sort_key_title(const struct sort_keys *keys, size_t index)
{
	enum sort_key key = keys->items[index];
	return key == SORT_LABEL ? label_key_at(keys, index) : specs[key].title;
}

static struct error *parse_label_key(const char *word, enum sort_key *ret)
{
	const char *key = word + strlen(LABEL_PREFIX);
	if (!*key || strlen(key) > LABEL_KEY_LIMIT || strchr(key, '='))
		return error_usage("'%s' is no sort key: write label:KEY, such as label:service",
				   word);
	*ret = SORT_LABEL;
	return NULL;
}

static struct error *parse_key(const char *word, enum sort_key *ret)
{
	/* perf takes any prefix; these are the ones in common use. */
	static const char *const spellings[][2] = {
		{ "sym", "symbol" },	       { "function", "symbol" },  { "addr", "address" },
		{ "sym_from", "symbol_from" }, { "sym_to", "symbol_to" }, { "tgid", "pid" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		word = strcmp(word, spellings[i][0]) == 0 ? spellings[i][1] : word;
	const char *names[SORT_KEY_COUNT + 1] = { 0 };
	for (size_t key = 0; key < SORT_KEY_COUNT; key++)
		names[key] = specs[key].name;
	int key;
	TRY(text_choose(word, names, "sort key", &key));
	*ret = key;
	return NULL;
}

static bool is_listed(const struct sort_keys *keys, const char *name)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (strcmp(sort_key_name(keys, i), name) == 0)
			return true;
	}
	return false;
}

struct error *sort_keys_parse(const char *text, struct sort_keys *ret)
{
	AUTO_FREE char *copy = strdup(text);
	TRY_ALLOC(copy);
	*ret = (struct sort_keys){ 0 };
	for (char *rest = copy; rest;) {
		const char *word = text_trim(strsep(&rest, ","));
		enum sort_key key;
		TRY((text_starts_with(word, LABEL_PREFIX) ? parse_label_key : parse_key)(word,
											 &key));
		if (is_listed(ret, key == SORT_LABEL ? word : specs[key].name))
			continue;
		if (ret->count == MAX_SORT_KEYS)
			return error_usage("there can be at most %d sort keys", MAX_SORT_KEYS);
		if (key == SORT_LABEL)
			snprintf(ret->labels[ret->count], sizeof(ret->labels[0]), "%s", word);
		ret->items[ret->count++] = key;
	}
	return NULL;
}

unsigned int sort_keys_sum_by(const struct sort_keys *keys)
{
	unsigned int by = 0;
	for (size_t i = 0; i < keys->count; i++)
		by |= specs[keys->items[i]].sum_by;
	return by;
}

struct error *sort_keys_plan_sums(const struct sort_keys *keys, const struct input *input,
				  uint64_t step_ns, struct sums *sums)
{
	sums->by = sort_keys_sum_by(keys);
	return sums->by & SUM_BY_SLICE ? time_slices_plan(input, step_ns, &sums->slices) : NULL;
}

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->items[i] == key)
			return true;
	}
	return false;
}

enum name_detail sort_keys_detail(const struct sort_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		enum sort_key place = specs[keys->items[i]].as_place;
		if (place == SORT_SRCFILE || place == SORT_SRCLINE)
			return NAME_LINES;
	}
	return NAME_FUNCTIONS;
}

bool sort_keys_need_callers(const struct sort_keys *keys)
{
	return sort_keys_have(keys, SORT_ORIGIN) || sort_keys_have(keys, SORT_VIA) ||
	       sort_keys_have(keys, SORT_WAKER_ORIGIN);
}

static enum thread_grouping key_threads(enum sort_key key)
{
	if (key == SORT_PID || key == SORT_TID || key == SORT_HOST || key == SORT_LABEL)
		return THREADS_BY_ID;
	bool ignores_thread = sort_key_is_place(key) || key == SORT_ORIGIN || key == SORT_VIA ||
			      key == SORT_CPU || key == SORT_REGION ||
			      specs[key].sum_by == SUM_BY_TYPE || key == SORT_TIME;
	/* Any other key may depend on the sample's process or recording. */
	return key == SORT_COMM || ignores_thread ? THREADS_BY_NAME : THREADS_APART;
}

enum thread_grouping sort_keys_threads(const struct sort_keys *keys)
{
	enum thread_grouping finest = THREADS_BY_NAME;
	for (size_t i = 0; i < keys->count; i++)
		finest = MIN(finest, key_threads(keys->items[i]));
	return finest;
}

static bool is_kept_by_stores(enum sort_key key)
{
	return sort_key_is_place(key) || key == SORT_ORIGIN || key == SORT_VIA ||
	       key == SORT_COMM || key == SORT_PID || key == SORT_HOST || key == SORT_LABEL ||
	       key == SORT_REGION || key == SORT_TIME || key == SORT_STATE;
}

struct summed_view sort_keys_summed_view(const struct sort_keys *keys, uint64_t time_quantum_ns)
{
	struct summed_view view = { .by_process = sort_keys_have(keys, SORT_PID) };
	_Static_assert(ARRAY_SIZE(view.label_keys) > MAX_SORT_KEYS, "each key can need a label");
	size_t count = 0;
	for (size_t i = 0; i < keys->count; i++) {
		enum sort_key key = keys->items[i];
		if (key == SORT_LABEL || key == SORT_HOST || key == SORT_PID)
			view.label_keys[count++] =
				key == SORT_LABEL ? label_key_at(keys, i) : LABEL_HOST;
		if (!is_kept_by_stores(key))
			view.lacking_key = specs[key].name;
	}
	view.step_ns = sort_keys_have(keys, SORT_TIME) ? time_quantum_ns : 0;
	view.is_possible = true;
	return view;
}

/* Code without lines is told apart by its binary, or by its function. */
static void put_source(enum sort_key key, const struct symbolizer *symbolizer,
		       const struct call *call, struct buffer *out)
{
	uint32_t module = symbolizer->trace->frames.items[call->frame].module;
	if (call->file) {
		buffer_put_text(out, symbolizer_file_label(symbolizer, call->file));
		if (key == SORT_SRCLINE)
			buffer_printf(out, ":%" PRIu32, call->line);
		buffer_put_u8(out, 0);
		return;
	}
	const char *where = key == SORT_SRCLINE ? symbolizer->functions.items[call->function].name
						: module_name(symbolizer->trace, module);
	buffer_printf(out, "?? (%s)", where);
	buffer_put_u8(out, 0);
}

void sort_key_put_place(enum sort_key key, const struct symbolizer *symbolizer,
			const struct call *call, struct buffer *out)
{
	const struct trace_frame *frame = &symbolizer->trace->frames.items[call->frame];
	if (key == SORT_SRCFILE || key == SORT_SRCLINE) {
		put_source(key, symbolizer, call, out);
	} else if (key == SORT_SYMBOL) {
		buffer_put_text(out, symbolizer->functions.items[call->function].name);
		buffer_put_u8(out, 0);
		buffer_put_u32(out, call->function);
	} else {
		buffer_put_text(out, module_name(symbolizer->trace, frame->module));
		if (key == SORT_ADDRESS)
			buffer_printf(out, "+0x%" PRIx64, frame->offset);
		buffer_put_u8(out, 0);
		buffer_put_u32(out, key == SORT_ADDRESS ? frame->module : 0);
	}
}

void region_put_path(const struct trace *trace, uint32_t region, struct buffer *out)
{
	uint32_t path[DEEPEST_REGION_SHOWN];
	size_t depth = 0;
	for (; region && depth < ARRAY_SIZE(path); region = trace->regions.items[region].parent)
		path[depth++] = region;
	if (!depth)
		buffer_put_text(out, "[none]");
	while (depth--)
		buffer_printf(out, "%s%s", trace->regions.items[path[depth]].name,
			      depth ? "/" : "");
}

static void put_id(uint32_t id, struct buffer *out)
{
	if (id == TRACE_NONE)
		buffer_put_text(out, "[unknown]");
	else
		buffer_printf(out, "%" PRIu32, id);
}

static void put_access(enum sort_key key, const struct symbolizer *symbolizer,
		       const struct sum_key *sum, struct buffer *out)
{
	uint32_t frame = symbolizer->trace->stacks.items[sum->stack].frame;
	struct access_name name = accesses_of_sample(symbolizer, frame, sum->event, sum->flags);
	const char *text = key == SORT_TYPE		  ? name.type
			   : name.outcome == ACCESS_NAMED ? name.field
							  : NULL;
	buffer_put_text(out, !text ? "[unknown]" : *text ? text : "[none]");
}

static void put_context_text(enum sort_key key, const struct symbolizer *symbolizer,
			     const struct sums *sums, const struct sum_key *sum, struct buffer *out)
{
	const struct trace *trace = symbolizer->trace;
	uint64_t time_ns = sums->slices.start_ns + sum->slice * sums->slices.step_ns;
	switch (key) {
	case SORT_COMM:
		return buffer_put_text(out, thread_comm(trace, sum->thread));
	case SORT_PID:
		return put_id(sum->thread ? thread_pid(trace, sum->thread) : TRACE_NONE, out);
	case SORT_TID:
		return put_id(sum->thread ? trace->threads.items[sum->thread].tid : TRACE_NONE,
			      out);
	case SORT_CPU:
		return put_id(sum->cpu, out);
	case SORT_HOST:
		return buffer_put_text(out, thread_host(trace, sum->thread));
	case SORT_REGION:
		return region_put_path(trace, sum->region, out);
	case SORT_TIME:
		return buffer_printf(out, "%" PRIu64 ".%06" PRIu64, time_ns / NS_PER_SECOND,
				     time_ns % NS_PER_SECOND / 1000);
	case SORT_STATE:
		return wait_put_state(trace, sum, out);
	case SORT_SYSCALL:
		return wait_put_syscall(trace, sum, out);
	case SORT_LOCK:
		return wait_put_lock(symbolizer, sum, out);
	case SORT_WAKER:
		return wait_put_waker(trace, sum, out);
	case SORT_WAKER_ORIGIN:
		return wait_put_waker_origin(symbolizer, sum, out);
	case SORT_TYPE:
	case SORT_FIELD:
		return put_access(key, symbolizer, sum, out);
	case SORT_MEM:
		return data_source_put_level(sum->data_source, out);
	case SORT_TLB:
		return data_source_put_tlb(sum->data_source, out);
	case SORT_SNOOP:
		return data_source_put_snoop(sum->data_source, out);
	case SORT_LOCKED:
		return data_source_put_locked(sum->data_source, out);
	default:
		return buffer_put_text(out, sum->flags & SUM_MISPREDICTED ? "yes"
					    : sum->flags & SUM_PREDICTED  ? "no"
									  : "N/A");
	}
}

static uint32_t other_frame(enum sort_key key, const struct symbolizer *symbolizer,
			    const struct sum_key *sum)
{
	if (key == SORT_ORIGIN || key == SORT_VIA) {
		struct origin origin = origin_of(symbolizer, sum->stack);
		return key == SORT_ORIGIN ? origin.own : origin.via;
	}
	if (specs[key].sum_by == SUM_BY_MEMORY)
		return sum->data_frame;
	bool from = key == SORT_DSO_FROM || key == SORT_SYMBOL_FROM || key == SORT_SRCLINE_FROM;
	return from ? sum->from_frame : sum->to_frame;
}

void sort_key_put_context(const struct sort_keys *keys, size_t index,
			  const struct symbolizer *symbolizer, const struct sums *sums,
			  const struct sum *sum, struct buffer *out)
{
	enum sort_key key = keys->items[index];
	if (specs[key].as_place) {
		uint32_t frame = other_frame(key, symbolizer, &sum->key);
		struct call call = *symbolizer_innermost(symbolizer, frame);
		call.function = symbolizer->frames.items[frame].function;
		sort_key_put_place(specs[key].as_place, symbolizer, &call, out);
		return;
	}
	if (key == SORT_LABEL)
		buffer_put_text(out, thread_label(symbolizer->trace, sum->key.thread,
						  label_key_at(keys, index))
					     ?: "[none]");
	else
		put_context_text(key, symbolizer, sums, &sum->key, out);
	buffer_put_u8(out, 0);
	/* Two hosts' processes are not one for having the same number. */
	if (key == SORT_PID || key == SORT_TID)
		buffer_put_text(out, thread_host(symbolizer->trace, sum->key.thread));
}
