#include "common/runtimes/jit_records.h"

#include <errno.h>

#include "common/binary/unwind/plain_rule.h"

/* V8 adds this to the address of each line, to suit the files that `perf inject` once made. */
#define V8_LINE_SHIFT 64
/* An address, a line and a column. The name of the file follows. */
#define LINE_ENTRY_SIZE 16
/* In place of a file's name: the same as in the entry before. */
#define SAME_FILE "\xff"
/* The unwind tables are taken to follow the code, at a multiple of this. */
#define TABLE_ALIGNMENT 8

struct error *jit_record_read(int fd, struct jit_record record, struct buffer *ret)
{
	buffer_clear(ret);
	if (!record.size)
		return NULL;
	uint8_t *bytes = buffer_extend(ret, record.size);
	TRY_ALLOC(bytes);
	ssize_t count = TEMP_FAILURE_RETRY(pread(fd, bytes, record.size, (off_t)record.position));
	if (count != (ssize_t)record.size)
		buffer_clear(ret);
	return count < 0 ? error_from_errno("cannot read a jitdump file") : NULL;
}

/* V8 calls a function's code "JS:*NAME SCRIPT:LINE:COLUMN". Gives the script, or nothing. */
static struct span script_in_name(const char *name)
{
	const char *start = strchr(name, ' '), *end = name + strlen(name);
	for (int numbers = 0; start && end && numbers < 2; numbers++)
		end = memrchr(start, ':', end - start);
	return start && end ? span_of(start + 1, end - start - 1) : (struct span){ 0 };
}

/*
 * The V8 of Node.js 20 has freed each script's name before it writes it, so the right number of
 * bytes are there, but they may be anything. Gives those of the first entry, if it is so.
 */
static struct span find_garbled_name(struct cursor entries, struct span script)
{
	cursor_bytes(&entries, LINE_ENTRY_SIZE);
	struct span name = cursor_bytes(&entries, script.size);
	bool fits = script.size && !cursor_u8(&entries) && !entries.failed;
	return fits && !span_equal(name, script) ? name : (struct span){ 0 };
}

static struct error *add_line(const struct jit_code *code, struct jit_line line,
			      jit_line_vector *lines)
{
	struct jit_line *previous = lines->count ? vector_last(lines) : NULL;
	uint64_t offset = line.runtime_addr - code->runtime_addr;
	if (offset >= code->size || (previous && line.runtime_addr < previous->runtime_addr))
		return NULL;
	if (previous)
		previous->size = line.runtime_addr - previous->runtime_addr;
	lines->count -= previous && !previous->size;
	line.size = code->size - offset;
	TRY_ALLOC(!line.file.size || vector_push(lines, line));
	return NULL;
}

struct error *jit_lines_parse(const struct jit_table *table, const struct jit_code *code,
			      struct span record, jit_line_vector *ret)
{
	struct cursor cur = cursor_of(record);
	/* The code may have been moved since. */
	uint64_t shift =
		code->runtime_addr - cursor_u64(&cur) - (table->is_of_v8 ? V8_LINE_SHIFT : 0);
	uint64_t left = cursor_u64(&cur);
	struct span script = table->is_of_v8 ? script_in_name(code->name) : (struct span){ 0 };
	struct span garbled = find_garbled_name(cur, script);
	for (struct jit_line line = { 0 }; left; left--) {
		line.runtime_addr = cursor_u64(&cur) + shift;
		line.line = cursor_u32(&cur);
		cursor_u32(&cur); /* a column or a discriminator */
		struct span name = garbled.size ? cursor_bytes(&cur, garbled.size)
						: span_of_string(cursor_string(&cur));
		/* Of code inlined from another script, neither the file nor the next entry can be
		 * told. */
		if (cur.failed || (garbled.size && (!span_equal(name, garbled) || cursor_u8(&cur))))
			return add_line(
				code, (struct jit_line){ .runtime_addr = line.runtime_addr }, ret);
		if (!span_equal(name, span_of_string(SAME_FILE)))
			line.file = garbled.size ? script : name;
		TRY(add_line(code, line, ret));
	}
	return NULL;
}

bool jit_rule_find(const struct jit_code *code, struct span record, const struct machine *machine,
		   uint64_t runtime_addr, struct rule *ret)
{
	struct cursor cur = cursor_of(record);
	uint64_t size = cursor_u64(&cur), index_size = cursor_u64(&cur);
	cursor_u64(&cur); /* how much of it is also in memory */
	struct eh_frame section = { cursor_bytes(&cur, size - index_size),
				    align_up(code->size, TABLE_ALIGNMENT),
				    .is_64_bit = machine->word_size == sizeof(uint64_t) };
	uint64_t wanted = runtime_addr - code->runtime_addr;
	struct eh_function function;
	for (uint64_t offset = 0; offset < section.bytes.size;) {
		if (eh_frame_read(&section, &offset, &function) &&
		    wanted - function.elf_vaddr < function.size)
			return plain_rule_find(&function, machine, wanted, ret);
	}
	return false;
}
