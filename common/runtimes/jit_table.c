#include "common/runtimes/jit_table.h"

#include <ctype.h>

#include "common/base/cursor.h"

#define PAGE_BITS 12
/* Bounds the work on a page whose code is replaced over and over. */
#define MAX_PAGE_HISTORY 4096

/* A record of code begins with a pid, a tid, and an address that repeats the code's. */
#define SKIPPED_BYTES 16
#define DUMP_MAGIC 0x4a695444
/* Only V8 fills the header's padding. */
#define DUMP_PADDING_OF_V8 0xdeadbeef
#define DUMP_FLAG_PROCESSOR_TIME 1

enum dump_record_type {
	DUMP_CODE_LOAD,
	DUMP_CODE_MOVE,
	DUMP_LINES,
	DUMP_CLOSE,
	DUMP_UNWINDING,
};

struct dump_header {
	uint32_t magic, version, size, elf_machine, padding, pid;
	uint64_t time, flags;
};

struct dump_record {
	uint32_t type, size;
	uint64_t time;
};

void jit_table_deinit(struct jit_table *table)
{
	vector_deinit(&table->codes);
	vector_deinit(&table->links);
	map_deinit(&table->pages);
	arena_deinit(&table->names);
}

/* Visits the code on one page, newest first. */
struct page_walk {
	uint32_t link;
	uint32_t visited;
};

static struct jit_code *page_walk_next(const struct jit_table *table, struct page_walk *walk)
{
	if (!walk->link || walk->visited++ == MAX_PAGE_HISTORY)
		return NULL;
	const struct jit_link *link = &table->links.items[walk->link - 1];
	walk->link = link->older;
	return &table->codes.items[link->code];
}

struct jit_code *jit_table_find(const struct jit_table *table, uint64_t runtime_addr,
				uint64_t time_ns)
{
	struct page_walk walk = { .link = map_get(&table->pages, runtime_addr >> PAGE_BITS) };
	struct jit_code *found = NULL;
	for (struct jit_code *code; (code = page_walk_next(table, &walk));) {
		if (runtime_addr - code->runtime_addr >= code->size)
			continue;
		found = code;
		if (code->time_ns <= time_ns)
			break;
	}
	return found;
}

bool jit_table_was_renamed(const struct jit_table *table, uint64_t runtime_addr,
			   const struct jit_code *code)
{
	struct page_walk walk = { .link = map_get(&table->pages, runtime_addr >> PAGE_BITS) };
	for (struct jit_code *older; code->overlaps && (older = page_walk_next(table, &walk));) {
		if (older < code && runtime_addr - older->runtime_addr < older->size)
			return strcmp(older->name, code->name) != 0;
	}
	return false;
}

static void note_overlaps(struct jit_table *table, struct jit_code *code, struct page_walk walk,
			  bool timed)
{
	for (struct jit_code *older; (older = page_walk_next(table, &walk));) {
		if (older->runtime_addr >= code->runtime_addr + code->size ||
		    code->runtime_addr >= older->runtime_addr + older->size)
			continue;
		older->overlaps = code->overlaps = true;
		if (older->last_hit_ns <= code->time_ns || strcmp(older->name, code->name) == 0)
			continue;
		table->announced_late |= timed;
		table->hits_of_replaced_code += older->recent_hits;
		older->recent_hits = 0;
	}
}

static size_t bytes_held(const struct jit_table *table)
{
	return table->names.size + table->codes.count * sizeof(struct jit_code) +
	       table->links.count * sizeof(struct jit_link) +
	       table->pages.capacity * sizeof(struct map_entry);
}

static struct error *add_code(struct jit_table *table, struct jit_code code, struct span name,
			      bool timed)
{
	table->full = bytes_held(table) > JIT_MAX_TABLE_BYTES;
	uint64_t end = code.runtime_addr + code.size;
	if (table->full || !name.size || code.size > JIT_MAX_CODE_SIZE || end <= code.runtime_addr)
		return NULL;
	name.size = MIN(name.size, JIT_MAX_NAME_LENGTH);
	/* A JVM lists all its code again each time that it is asked. */
	const struct jit_code *known =
		timed ? NULL : jit_table_find(table, code.runtime_addr, UINT64_MAX);
	if (known && !code.instructions.size && known->runtime_addr == code.runtime_addr &&
	    known->size == code.size && span_equal(span_of_string(known->name), name))
		return NULL;
	TRY_ALLOC((code.name = arena_copy(&table->names, name)) &&
		  vector_push(&table->codes, code));
	for (uint64_t page = code.runtime_addr >> PAGE_BITS; page <= (end - 1) >> PAGE_BITS;
	     page++) {
		uint64_t *newest = map_slot(&table->pages, page);
		TRY_ALLOC(newest);
		note_overlaps(table, vector_last(&table->codes),
			      (struct page_walk){ .link = *newest }, timed);
		TRY_ALLOC(vector_push(&table->links,
				      (struct jit_link){ table->codes.count - 1, *newest }));
		*newest = table->links.count;
	}
	return NULL;
}

/* Reads a hexadecimal number and the blanks behind it, in a line that ends with a newline. */
static bool read_hex(const char **text, uint64_t *ret)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	char *end;
	*ret = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return *text != end;
}

/* Each line is "ADDRESS SIZE NAME". Others are passed over. */
struct error *jit_table_parse_map(struct jit_table *table, struct span bytes, uint64_t time_ns,
				  size_t *ret)
{
	const char *end;
	for (*ret = 0;
	     *ret < bytes.size && (end = memchr(bytes.data + *ret, '\n', bytes.size - *ret));) {
		const char *text = (const char *)bytes.data + *ret;
		*ret += end + 1 - text;
		struct jit_code code = { .time_ns = time_ns };
		if (read_hex(&text, &code.runtime_addr) && read_hex(&text, &code.size))
			TRY(add_code(table, code, span_of(text, strcspn(text, "\r\n")), false));
	}
	return NULL;
}

static struct jit_record record_at(uint64_t position, uint64_t size)
{
	return (struct jit_record){ position, size <= JIT_MAX_RECORD_SIZE ? size : 0 };
}

static struct error *parse_load(struct jit_table *table, struct span body, uint64_t position,
				uint64_t time_ns)
{
	struct jit_code code = table->next_code;
	table->next_code = (struct jit_code){ 0 };
	struct cursor cur = cursor_of(body);
	cursor_bytes(&cur, SKIPPED_BYTES);
	uint64_t runtime_addr = cursor_u64(&cur);
	if (runtime_addr != code.runtime_addr)
		code.lines.size = 0;
	code.runtime_addr = runtime_addr;
	code.size = cursor_u64(&cur);
	code.time_ns = time_ns;
	cursor_u64(&cur); /* a serial number */
	const char *name = cursor_string(&cur);
	if (cur.failed)
		return NULL;
	if (code.size <= cursor_remaining(&cur))
		code.instructions = record_at(position + cur.position, code.size);
	return add_code(table, code, span_of_string(name), !table->dump_is_untimed);
}

static struct error *parse_move(struct jit_table *table, struct span body, uint64_t time_ns)
{
	struct cursor cur = cursor_of(body);
	cursor_bytes(&cur, SKIPPED_BYTES);
	const struct jit_code *old = jit_table_find(table, cursor_u64(&cur), time_ns);
	if (!old)
		return NULL;
	/* The instructions may have been changed to suit the new place. */
	struct jit_code code = { .runtime_addr = cursor_u64(&cur),
				 .time_ns = time_ns,
				 .lines = old->lines,
				 .unwinding = old->unwinding };
	code.size = cursor_u64(&cur);
	return cur.failed
		       ? NULL
		       : add_code(table, code, span_of_string(old->name), !table->dump_is_untimed);
}

/* `position` is that of the body in the file. */
static struct error *parse_record(struct jit_table *table, uint32_t type, struct span body,
				  uint64_t position, uint64_t time_ns)
{
	struct cursor cur = cursor_of(body);
	if (type == DUMP_LINES) {
		table->next_code.runtime_addr = cursor_u64(&cur);
		table->next_code.lines = record_at(position, body.size);
	} else if (type == DUMP_UNWINDING) {
		/* V8 writes an index without any table unless it is asked for one. */
		uint64_t size = cursor_u64(&cur), index_size = cursor_u64(&cur);
		table->next_code.unwinding = record_at(position, size > index_size ? body.size : 0);
		table->has_unwinding |= size > index_size;
	}
	if (type == DUMP_CODE_MOVE)
		return parse_move(table, body, time_ns);
	return type == DUMP_CODE_LOAD ? parse_load(table, body, position, time_ns) : NULL;
}

struct error *jit_table_parse_dump(struct jit_table *table, struct span bytes, uint64_t time_ns,
				   size_t *ret)
{
	struct cursor cur = cursor_of(bytes);
	*ret = 0;
	if (!table->has_dump_header) {
		struct dump_header header = CURSOR_READ(&cur, struct dump_header);
		if (!cur.failed && (header.magic != DUMP_MAGIC || header.size < sizeof(header)))
			return error_new("it is not a jitdump file");
		cursor_seek(&cur, header.size);
		table->has_dump_header = !cur.failed;
		table->dump_is_untimed = header.flags & DUMP_FLAG_PROCESSOR_TIME;
		table->is_of_v8 = header.padding == DUMP_PADDING_OF_V8;
	}
	while (!cur.failed) {
		*ret = cur.position;
		struct dump_record record = CURSOR_READ(&cur, struct dump_record);
		if (!cur.failed &&
		    (record.size < sizeof(record) || record.size > JIT_MAX_CODE_SIZE))
			return error_new("a record in it has an impossible size");
		struct span body = cursor_bytes(&cur, record.size - sizeof(record));
		if (!cur.failed)
			TRY(parse_record(table, record.type, body,
					 table->dump_position + *ret + sizeof(record),
					 table->dump_is_untimed ? time_ns : record.time));
	}
	table->dump_position += *ret;
	return NULL;
}
