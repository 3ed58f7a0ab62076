/* What a table's rows can be told apart by, and the text of each value. */
#pragma once

#include "format/labels.h"
#include "report/aggregate/sums.h"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_HOST,
	SORT_LABEL,
	SORT_REGION,
	SORT_TIME,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_SRCFILE,
	SORT_SRCLINE,
	SORT_ADDRESS,
	SORT_ORIGIN,
	SORT_VIA,
	SORT_MEM,
	SORT_TLB,
	SORT_SNOOP,
	SORT_LOCKED,
	SORT_SYMBOL_DADDR,
	SORT_DSO_DADDR,
	SORT_DADDR,
	SORT_TYPE,
	SORT_FIELD,
	SORT_DSO_FROM,
	SORT_DSO_TO,
	SORT_SYMBOL_FROM,
	SORT_SYMBOL_TO,
	SORT_SRCLINE_FROM,
	SORT_SRCLINE_TO,
	SORT_MISPREDICT,
	SORT_STATE,
	SORT_SYSCALL,
	SORT_LOCK,
	SORT_WAKER,
	SORT_WAKER_ORIGIN,
	SORT_KEY_COUNT,
};

#define MAX_SORT_KEYS 12
#define LABEL_PREFIX "label:"

struct sort_keys {
	enum sort_key items[MAX_SORT_KEYS];
	size_t count;
	/* For each SORT_LABEL, the key as typed: "label:service". */
	char labels[MAX_SORT_KEYS][sizeof(LABEL_PREFIX) + LABEL_KEY_LIMIT];
};

/* From a list such as "comm,dso,symbol". */
MUST_CHECK struct error *sort_keys_parse(const char *text, struct sort_keys *ret);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);
/* The `by` that sums need for these keys. */
unsigned int sort_keys_sum_by(const struct sort_keys *keys);
/* Sets that in `sums`, and for the key `time` also slices of `step_ns` over the whole input. */
MUST_CHECK struct error *sort_keys_plan_sums(const struct sort_keys *keys,
					     const struct input *input, uint64_t step_ns,
					     struct sums *sums);
enum name_detail sort_keys_detail(const struct sort_keys *keys);
/* Whether any of the keys looks at a sample's callers. */
bool sort_keys_need_callers(const struct sort_keys *keys);

/* The coarsest grouping of threads in which these keys still tell their values apart. */
enum thread_grouping sort_keys_threads(const struct sort_keys *keys);

/* What a store must tell apart for these keys, or which of them it cannot. Borrows the keys. */
struct summed_view sort_keys_summed_view(const struct sort_keys *keys, uint64_t time_quantum_ns);

/* As typed, and as a column's heading. */
const char *sort_key_name(const struct sort_keys *keys, size_t index);
const char *sort_key_title(const struct sort_keys *keys, size_t index);

/* Whether the key describes a place in the stack, as opposed to the sample as a whole. */
static inline bool sort_key_is_place(enum sort_key key)
{
	return key >= SORT_DSO && key <= SORT_ADDRESS;
}

/*
 * Append a key's text, a NUL, and then whatever else tells two values of equal text apart, such
 * as the binary of a function. One is for the keys of a place, the other for the rest.
 */
void sort_key_put_place(enum sort_key key, const struct symbolizer *symbolizer,
			const struct call *call, struct buffer *out);
void sort_key_put_context(const struct sort_keys *keys, size_t index,
			  const struct symbolizer *symbolizer, const struct sums *sums,
			  const struct sum *sum, struct buffer *out);

/* Appends a region with those around it, as "outer/inner". */
void region_put_path(const struct trace *trace, uint32_t region, struct buffer *out);

/* Orders two rows by the values of their keys, which end with NULL. Numbers go by their size. */
static inline int sort_values_compare(const char *const *a, const char *const *b)
{
	int order = 0;
	for (size_t i = 0; !order && a[i]; i++)
		order = strverscmp(a[i], b[i]);
	return order;
}
