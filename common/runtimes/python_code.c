#include "common/runtimes/python_code.h"

#include "common/base/cursor.h"

#define CODE_UNIT 2
#define LONGEST_UTF8 4
#define LAST_CHARACTER 0x10ffff
/* Python holds each undecodable byte of a file's name as this character plus the byte. */
#define ESCAPED_BYTES 0xdc00

static char *put_utf8(char *out, uint32_t character)
{
	if (character == 0 || character > LAST_CHARACTER)
		character = '?';
	if (character < 0x80 || (character & ~0x7fU) == ESCAPED_BYTES + 0x80) {
		*out = (char)character;
		return out + 1;
	}
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned int following = 1 + (character >= 0x800) + (character >= 0x10000);
	*out++ = (char)(leads[following] | character >> 6 * following);
	while (following--)
		*out++ = (char)(0x80 | (character >> 6 * following & 0x3f));
	return out;
}

static bool is_well_formed(struct python_text text)
{
	return text.character_size == 1 || text.character_size == 2 || text.character_size == 4;
}

/* NULL when memory runs out. */
static const char *decode_text(struct span bytes, size_t character_size, struct arena *storage)
{
	size_t length = bytes.size / character_size;
	char *text = arena_alloc(storage, length * (character_size == 1 ? 2 : LONGEST_UTF8) + 1);
	char *out = text;
	for (size_t i = 0; text && i < length; i++) {
		uint32_t character = 0;
		memcpy(&character, bytes.data + i * character_size, character_size);
		out = put_utf8(out, character);
	}
	return text;
}

struct error *python_code_decode(struct span record, struct arena *storage,
				 const struct python_code **ret)
{
	*ret = NULL;
	struct cursor cur = cursor_of(record);
	struct python_record_header header = CURSOR_READ(&cur, struct python_record_header);
	uint64_t key = cursor_u64(&cur);
	uint32_t first_line = cursor_u32(&cur), table_size = cursor_u32(&cur);
	struct python_text name = CURSOR_READ(&cur, struct python_text);
	struct python_text file = CURSOR_READ(&cur, struct python_text);
	struct span name_bytes = cursor_bytes(&cur, name.size);
	struct span file_bytes = cursor_bytes(&cur, file.size);
	struct span table = cursor_bytes(&cur, table_size);
	if (cur.failed || !is_well_formed(name) || !is_well_formed(file))
		return NULL;

	struct python_code *code = arena_alloc(storage, sizeof(*code));
	TRY_ALLOC(code);
	*code = (struct python_code){
		.key = key,
		.name = decode_text(name_bytes, name.character_size, storage),
		.file = decode_text(file_bytes, file.character_size, storage),
		.first_line = first_line,
		.minor = header.minor,
		.line_table = span_of(arena_copy(storage, table), table.size),
	};
	TRY_ALLOC(code->name && code->file && code->line_table.data);
	*ret = code;
	return NULL;
}

/* Until 3.9: pairs that move the offset, and then the line, to where the next line begins. */
static uint32_t line_by_starts(const struct python_code *code, uint32_t instruction)
{
	uint32_t line = code->first_line;
	uint64_t start = 0;
	for (struct cursor cur = cursor_of(code->line_table); cursor_remaining(&cur) >= 2;) {
		start += cursor_u8(&cur);
		if (start > instruction)
			return line;
		line += (int8_t)cursor_u8(&cur);
	}
	return code->line_table.size < PYTHON_MAX_LINE_TABLE ? line : 0;
}

/*
 * In 3.10: pairs of a range's length and its line's distance from the one before. Here and in
 * later versions, code that the compiler has added has no line, and counts to the one before.
 */
static uint32_t line_by_ranges(const struct python_code *code, uint32_t instruction)
{
	uint32_t line = code->first_line;
	uint64_t end = 0;
	for (struct cursor cur = cursor_of(code->line_table); cursor_remaining(&cur) >= 2;) {
		end += cursor_u8(&cur);
		uint8_t distance = cursor_u8(&cur);
		if (distance != (uint8_t)INT8_MIN)
			line += (int8_t)distance;
		if (instruction < end)
			return line;
	}
	return 0;
}

/* Six bits to a byte, lowest first, and the sign in the lowest bit of all. */
static uint32_t read_line_distance(struct cursor *cur)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;
	for (unsigned int shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
		byte = cursor_u8(cur);
		value |= (uint32_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 on: entries whose first byte alone has its top bit set, with a form and a length. */
static uint32_t line_by_locations(const struct python_code *code, uint32_t instruction)
{
	enum {
		FORM_SAME_LINE = 10,
		FORM_NO_COLUMNS = 13,
		FORM_NO_LINE = 15
	};
	uint32_t line = code->first_line;
	uint64_t end = 0;
	for (struct cursor cur = cursor_of(code->line_table); cursor_remaining(&cur);) {
		uint8_t first = cursor_u8(&cur);
		if (!(first & 0x80))
			continue;
		unsigned int form = first >> 3 & 0xf;
		if (form >= FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_SAME_LINE;
		else if (form >= FORM_NO_COLUMNS && form != FORM_NO_LINE)
			line += read_line_distance(&cur);
		end += ((first & 7) + 1) * CODE_UNIT;
		/* A module's first instruction is said to be on line 0. */
		if (instruction < end)
			return cur.failed ? 0 : line ?: code->first_line;
	}
	return 0;
}

uint32_t python_code_line(const struct python_code *code, uint32_t instruction)
{
	if (code->minor <= 9)
		return line_by_starts(code, instruction);
	return code->minor == 10 ? line_by_ranges(code, instruction)
				 : line_by_locations(code, instruction);
}
