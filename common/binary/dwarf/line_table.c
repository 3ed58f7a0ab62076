#include "common/binary/dwarf/line_table.h"

#include <dwarf.h>

#include "common/base/buffer.h"
#include "common/base/cursor.h"

struct header_reader {
	struct cursor cur;
	const struct line_sections *sections;
	bool wide_offsets;
};

static uint64_t read_offset(struct header_reader *reader)
{
	return reader->wide_offsets ? cursor_u64(&reader->cur) : cursor_u32(&reader->cur);
}

static const char *string_at(struct span strings, uint64_t offset)
{
	struct cursor cur = cursor_of(strings);
	cursor_seek(&cur, offset);
	return cursor_string(&cur);
}

/* Gives a field's number, or leaves its text in `text`. */
static uint64_t read_field(struct header_reader *reader, uint64_t form, const char **text)
{
	struct cursor *cur = &reader->cur;
	switch (form) {
	case DW_FORM_string:
		*text = cursor_string(cur);
		return 0;
	case DW_FORM_line_strp:
		*text = string_at(reader->sections->line_strings, read_offset(reader));
		return 0;
	case DW_FORM_strp:
		*text = string_at(reader->sections->strings, read_offset(reader));
		return 0;
	case DW_FORM_udata:
		return cursor_varint(cur);
	case DW_FORM_data1:
		return cursor_u8(cur);
	case DW_FORM_data2:
		return cursor_u16(cur);
	case DW_FORM_data4:
		return cursor_u32(cur);
	case DW_FORM_data8:
		return cursor_u64(cur);
	case DW_FORM_data16:
		return cursor_bytes(cur, 16).size;
	case DW_FORM_block:
		return cursor_bytes(cur, cursor_varint(cur)).size;
	default:
		cur->failed = true;
		return 0;
	}
}

/* From DWARF 5 on, a list begins by describing its own fields. */
static struct error *read_described_list(struct header_reader *reader, line_file_vector *ret)
{
	struct cursor *cur = &reader->cur;
	struct {
		uint64_t content, form;
	} fields[UINT8_MAX];
	uint8_t field_count = cursor_u8(cur);
	for (size_t i = 0; i < field_count; i++) {
		fields[i].content = cursor_varint(cur);
		fields[i].form = cursor_varint(cur);
	}
	for (uint64_t left = cursor_varint(cur); left && field_count && !cur->failed; left--) {
		struct line_file entry = { .name = "" };
		for (size_t i = 0; i < field_count; i++) {
			const char *text = "";
			uint64_t number = read_field(reader, fields[i].form, &text);
			if (fields[i].content == DW_LNCT_path)
				entry.name = text;
			else if (fields[i].content == DW_LNCT_directory_index)
				entry.folder = number;
		}
		TRY_ALLOC(vector_push(ret, entry));
	}
	return NULL;
}

/* Before DWARF 5, entries count from 1. */
static struct error *read_plain_list(struct cursor *cur, bool files, line_file_vector *ret)
{
	TRY_ALLOC(vector_push(ret, (struct line_file){ .name = "" }));
	for (const char *name; (name = cursor_string(cur))[0];) {
		struct line_file entry = { name, .folder = files ? cursor_varint(cur) : 0 };
		if (files) {
			cursor_varint(cur); /* time */
			cursor_varint(cur); /* size */
		}
		TRY_ALLOC(vector_push(ret, entry));
	}
	return NULL;
}

struct error *line_table_init(struct line_table *table, const struct line_sections *sections,
			      const char *build_folder)
{
	*table = (struct line_table){ .build_folder = build_folder ?: "" };
	struct header_reader reader = { cursor_of(sections->table), .sections = sections };
	struct cursor *cur = &reader.cur;
	reader.wide_offsets = cursor_u32(cur) == UINT32_MAX;
	cursor_bytes(cur, reader.wide_offsets ? sizeof(uint64_t) : 0);

	uint16_t version = cursor_u16(cur);
	cursor_bytes(cur, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
	struct span header = cursor_bytes(cur, read_offset(&reader));
	struct span program = cursor_rest(cur);
	*cur = cursor_of(header);
	table->instruction_size = cursor_u8(cur);
	cursor_bytes(cur, version >= 4 ? 2 : 1); /* operations in an instruction, and is_stmt */
	table->line_base = (int8_t)cursor_u8(cur);
	table->line_range = cursor_u8(cur);
	table->opcode_base = cursor_u8(cur);
	table->operand_counts = cursor_bytes(cur, table->opcode_base - 1);
	if (version >= 5) {
		TRY(read_described_list(&reader, &table->folders));
		TRY(read_described_list(&reader, &table->files));
	} else {
		TRY(read_plain_list(cur, false, &table->folders));
		TRY(read_plain_list(cur, true, &table->files));
	}
	if (cur->failed || version < 2 || version > 5 || !table->line_range)
		return error_new("a line table is damaged, or of an unknown version");
	table->program = program;
	return NULL;
}

void line_table_deinit(struct line_table *table)
{
	vector_deinit(&table->folders);
	vector_deinit(&table->files);
}

struct row {
	uint64_t elf_vaddr;
	uint32_t file_number;
	uint32_t line;
};

/* A sequence is a run of rows with rising addresses. Each row holds until the next. */
struct sequence {
	struct row current, previous;
	bool started;
	/* The first query that no row has reached, or NULL in discarded code. */
	struct query *next;
};

static const struct sequence new_sequence = { .current = { .file_number = 1, .line = 1 } };

static void emit_row(struct sequence *sequence, const struct queries *queries)
{
	uint64_t elf_vaddr = sequence->current.elf_vaddr;
	if (!sequence->started && starts_in_code(queries->binary, elf_vaddr))
		sequence->next = queries_from(queries, elf_vaddr);
	sequence->started = true;
	for (; sequence->next && query_is_before(queries, sequence->next, elf_vaddr);
	     sequence->next++) {
		struct query *query = sequence->next;
		if (query->has_line)
			continue;
		query->has_line = true;
		query->file_number = sequence->previous.file_number;
		query->line = sequence->previous.line;
	}
	sequence->previous = sequence->current;
}

static void run_extended(struct cursor *program, struct sequence *sequence,
			 const struct queries *queries)
{
	struct cursor cur = cursor_of(cursor_bytes(program, cursor_varint(program)));
	uint8_t opcode = cursor_u8(&cur);
	if (opcode == DW_LNE_end_sequence) {
		emit_row(sequence, queries);
		*sequence = new_sequence;
	} else if (opcode == DW_LNE_set_address) {
		sequence->current.elf_vaddr =
			cursor_remaining(&cur) == 4 ? cursor_u32(&cur) : cursor_u64(&cur);
	}
}

void line_table_answer(const struct line_table *table, const struct queries *queries)
{
	struct sequence sequence = new_sequence;
	struct row *row = &sequence.current;
	uint64_t step = table->instruction_size;
	for (struct cursor cur = cursor_of(table->program); cursor_remaining(&cur);) {
		uint8_t opcode = cursor_u8(&cur);
		if (opcode >= table->opcode_base) {
			int special = opcode - table->opcode_base;
			row->elf_vaddr += step * (special / table->line_range);
			row->line += table->line_base + special % table->line_range;
			emit_row(&sequence, queries);
		} else if (opcode == 0) {
			run_extended(&cur, &sequence, queries);
		} else if (opcode == DW_LNS_copy) {
			emit_row(&sequence, queries);
		} else if (opcode == DW_LNS_advance_pc) {
			row->elf_vaddr += step * cursor_varint(&cur);
		} else if (opcode == DW_LNS_advance_line) {
			row->line += cursor_signed_varint(&cur);
		} else if (opcode == DW_LNS_set_file) {
			row->file_number = cursor_varint(&cur);
		} else if (opcode == DW_LNS_const_add_pc) {
			row->elf_vaddr +=
				step * ((UINT8_MAX - table->opcode_base) / table->line_range);
		} else if (opcode == DW_LNS_fixed_advance_pc) {
			row->elf_vaddr += cursor_u16(&cur);
		} else {
			for (int i = 0; i < table->operand_counts.data[opcode - 1]; i++)
				cursor_varint(&cur);
		}
	}
}

static void append_path(struct buffer *path, const char *part)
{
	if (part[0] == '/')
		buffer_clear(path);
	while (path->size && part[0] == '.' && (part[1] == '/' || !part[1]))
		part += 1 + (part[1] == '/');
	if (part[0] && path->size && path->data[path->size - 1] != '/')
		buffer_put_u8(path, '/');
	buffer_put_text(path, part);
}

struct error *line_table_path(struct line_table *table, uint64_t file_number,
			      struct intern_table *strings, const char **ret)
{
	*ret = NULL;
	if (file_number >= table->files.count || !table->files.items[file_number].name[0])
		return NULL;
	struct line_file *file = &table->files.items[file_number];
	if (!file->path) {
		const char *folder = file->folder < table->folders.count
					     ? table->folders.items[file->folder].name
					     : "";
		AUTO_BUFFER struct buffer path = { 0 };
		/* DWARF 5 lists the build folder as folder 0. */
		if (file->folder || !folder[0])
			append_path(&path, table->build_folder);
		append_path(&path, folder);
		append_path(&path, file->name);
		uint32_t id;
		TRY_ALLOC(!path.failed && intern(strings, buffer_span(&path), &id));
		file->path = intern_text(strings, id);
	}
	*ret = file->path;
	return NULL;
}
