#include "format/ingest/input.h"

struct stack_snapshot stack_snapshot_of(const struct perf_attr *attr, struct span user_regs,
					struct span user_stack)
{
	if (!attr_has_snapshots(attr) || !user_regs.size)
		return (struct stack_snapshot){ 0 };
	struct cursor registers = cursor_of(user_regs);
	bool is_32_bit = cursor_u64(&registers) == PERF_SAMPLE_REGS_ABI_32;
	return (struct stack_snapshot){ is_32_bit, attr->sample_regs_user, cursor_rest(&registers),
					user_stack };
}

/* Every span that a sample borrows. A new one must be listed here. */
static const size_t sample_spans[] = {
	offsetof(struct sample, row.raw),
	offsetof(struct sample, row.user_regs),
	offsetof(struct sample, row.interrupt_regs),
	offsetof(struct sample, row.user_stack),
	offsetof(struct sample, row.aux),
	offsetof(struct sample, chain),
	offsetof(struct sample, snapshot.registers),
	offsetof(struct sample, snapshot.bytes),
	offsetof(struct sample, branches),
	offsetof(struct sample, branch_counters),
	offsetof(struct sample, counts.entries),
};

void sample_pack(const struct sample *sample, struct buffer *out)
{
	buffer_put(out, sample, sizeof(*sample));
	for (size_t i = 0; i < ARRAY_SIZE(sample_spans); i++)
		buffer_put_span(out,
				*(const struct span *)((const char *)sample + sample_spans[i]));
}

void sample_unpack(struct span bytes, struct sample *ret)
{
	struct cursor cur = cursor_of(bytes);
	cursor_copy(&cur, ret, sizeof(*ret));
	for (size_t i = 0; i < ARRAY_SIZE(sample_spans); i++) {
		struct span *span = (struct span *)((char *)ret + sample_spans[i]);
		*span = cursor_bytes(&cur, span->size);
	}
}

void task_change_pack(const struct task_change *change, struct buffer *out)
{
	buffer_put(out, change, sizeof(*change));
	buffer_put_string(out, change->name);
	buffer_put_string(out, change->mapping.path);
	buffer_put_span(out, change->arguments.text);
	buffer_put_span(out, change->record.body);
}

void task_change_unpack(struct span bytes, struct task_change *ret)
{
	struct cursor cur = cursor_of(bytes);
	cursor_copy(&cur, ret, sizeof(*ret));
	ret->name = cursor_string(&cur);
	ret->mapping.path = cursor_string(&cur);
	ret->arguments.text = cursor_bytes(&cur, ret->arguments.text.size);
	ret->record.body = cursor_rest(&cur);
}
