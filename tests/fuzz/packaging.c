/* What holds or describes a binary's code besides ELF: zip archives, memory, and Go's tables. */
#include <sys/mman.h>

#include "common/base/file.h"
#include "common/binary/dwarf/go_lines.h"
#include "common/binary/elf/archive.h"
#include "common/binary/elf/loaded_image.h"
#include "common/binary/unwind/go_rule.h"
#include "tests/fuzz/target.h"

#define MAX_FUNCTIONS 16
#define PAGE 4096

static void read_go_table(struct span input)
{
	struct go_table table;
	if (!go_table_init(&table, input))
		return;
	table.function_data = input;
	AUTO_ARENA struct arena storage = { 0 };
	for (size_t i = 0; i < MIN(table.function_count, MAX_FUNCTIONS); i++) {
		struct go_function function;
		struct source_chain chain;
		struct rule rule;
		if (!go_table_function(&table, i, &function))
			continue;
		go_rule_find(&table, i % 2 ? &machine_arm64 : &machine_x86_64, function.elf_vaddr,
			     &rule);
		REQUIRE_OK(go_lines_resolve(&table, function.elf_vaddr + function.size / 2,
					    SOURCE_INLINES, &storage, &chain));
		for (size_t depth = 0; depth < chain.count; depth++) {
			touch_text(chain.frames[depth].function);
			touch_text(chain.frames[depth].file);
		}
	}
}

static void run_packaging(struct span input)
{
	read_go_table(input);
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	REQUIRE_OK(file_write(fd, "input", input));
	AUTO_DESTROY(binary) struct binary *member = NULL;
	AUTO_DESTROY(binary) struct binary *loaded = NULL;
	error_discard(archive_open_member_at(fd, "input", PAGE, &member));
	/* The file stands in for a process's memory, with the library at address 0. */
	error_discard(binary_open_loaded(fd, (struct loaded_code){ 0, 0 }, "input", &loaded));
}

static void put_words(struct buffer *out, const uint32_t *words, size_t count)
{
	buffer_put(out, words, count * sizeof(*words));
}

/* One function of 16 bytes, all of it inlined, whose tables are the same two bytes. */
static void make_go_seed(struct buffer *out)
{
	enum {
		NAMES = 72,
		VALUES = 80,
		FUNCTIONS = 88
	};
	const uint32_t header[] = { 0xfffffff1, 0x08010000, 1,	    0, 1,	  0,
				    0,		0,	    NAMES,  0, 24,	  0,
				    NAMES,	0,	    VALUES, 0, FUNCTIONS, 0 };
	const uint32_t functions[] = { 0, 16, 16, 0,	    0, 0, 0, 0, 1, 1, 1,
				       3, 0,  7,  4U << 24, 0, 0, 1, 0, 0, 0, 24 };
	put_words(out, header, ARRAY_SIZE(header));
	buffer_put(out,
		   "main.f\0\0"
		   "\0\2\20\0\0\0\0",
		   FUNCTIONS - NAMES);
	put_words(out, functions, ARRAY_SIZE(functions));
}

/* A local header, the member, and a directory of one entry. */
static void make_archive_seed(struct span member, struct buffer *out)
{
	buffer_put(out,
		   "PK\3\4"
		   "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
		   "\1\0\0\0x",
		   31);
	buffer_put_span(out, member);
	uint32_t directory = out->size;
	const uint32_t entry[] = { 0x02014b50, 0, 0, 0, 0, member.size, member.size, 1, 0, 0, 0 };
	put_words(out, entry, ARRAY_SIZE(entry));
	buffer_put(out, "\0\0x", 3);
	const uint32_t end[] = { 0x06054b50, 0, 0, out->size - directory, directory };
	put_words(out, end, ARRAY_SIZE(end));
	buffer_put(out, "\0\0", 2);
}

static void make_packaging_seeds(seed_vector *seeds)
{
	AUTO_BUFFER struct buffer program = { 0 };
	REQUIRE_OK(file_read(SEED_BINARY_PATH, MIB, &program));
	buffer_put_span(seed_add(seeds), buffer_span(&program));
	make_archive_seed(buffer_span(&program), seed_add(seeds));
	make_go_seed(seed_add(seeds));
}

const struct fuzz_target packaging_target = { "packaging", run_packaging, make_packaging_seeds };
