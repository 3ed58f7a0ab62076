#include "format/ingest/jit_details.h"

#include "common/runtimes/jit_records.h"

struct error *jit_details_write(const struct jit_files *files, const struct jit_code *code,
				const struct trace_symbol *symbol, struct trace_writer *writer)
{
	AUTO_BUFFER struct buffer record = { 0 };
	TRY_OPTIONAL(jit_record_read(files->dump.fd, code->instructions, &record));
	struct trace_code instructions = { symbol->module, code->runtime_addr, code->runtime_addr,
					   buffer_span(&record), .slot = symbol->slot };
	if (record.size)
		TRY(trace_writer_add(writer, TRACE_CODE, &instructions, NULL));

	AUTO_BUFFER struct buffer file = { 0 };
	AUTO_VECTOR jit_line_vector lines = { 0 };
	TRY_OPTIONAL(jit_record_read(files->dump.fd, code->lines, &record));
	TRY(jit_lines_parse(&files->table, code, buffer_span(&record), &lines));
	vector_for_each(line, &lines) {
		buffer_clear(&file);
		buffer_put_span(&file, line->file);
		struct trace_line row = {
			symbol->module,	     line->runtime_addr,	 line->size,
			.function = "",	     .file = buffer_text(&file), .line = line->line,
			.slot = symbol->slot
		};
		TRY(buffer_check(&file));
		TRY(trace_writer_add(writer, TRACE_LINES, &row, NULL));
	}
	return NULL;
}
