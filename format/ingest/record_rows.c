#include "format/ingest/record_rows.h"

#include "format/kernel/record.h"

/* The table holds bodies as the kernel lays them out, where text is padded to whole words. */
static void put_padded(struct buffer *body, const char *text)
{
	size_t length = strlen(text);
	buffer_put(body, text, length);
	buffer_put_zeros(body, align_up(length + 1, sizeof(uint64_t)) - length);
}

/* Leaves the type 0 for a change that has no row. */
static void describe(const struct task_change *change, struct trace_record *row,
		     struct buffer *body)
{
	switch (change->kind) {
	case CHANGE_NAME:
	case CHANGE_EXEC:
		row->type = PERF_RECORD_COMM;
		row->misc = change->kind == CHANGE_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0;
		buffer_put_u32(body, change->pid);
		buffer_put_u32(body, change->tid);
		put_padded(body, change->name);
		break;
	case CHANGE_REGION_BEGIN:
	case CHANGE_REGION_END:
		row->type = change->kind == CHANGE_REGION_BEGIN ? RECORD_REGION_BEGIN
								: RECORD_REGION_END;
		put_padded(body, change->name);
		break;
	default:
		break;
	}
}

struct error *record_rows_write(struct trace_writer *writer, const struct task_change *change,
				struct buffer *scratch)
{
	if (change->record.type)
		return trace_writer_add(writer, TRACE_RECORDS, &change->record, NULL);
	struct trace_record row = { .pid = change->pid,
				    .tid = change->tid,
				    .cpu = change->cpu,
				    .time_ns = change->time_ns };
	buffer_clear(scratch);
	describe(change, &row, scratch);
	TRY(buffer_check(scratch));
	row.body = buffer_span(scratch);
	return row.type ? trace_writer_add(writer, TRACE_RECORDS, &row, NULL) : NULL;
}
