/* Reads this test's own executable: whole, overwritten while open, and damaged. */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "common/base/file.h"
#include "common/binary/dwarf/debug_info.h"
#include "common/binary/elf/symtab.h"
#include "common/binary/unwind/cfi.h"
#include "tests/unit/unit.h"

#define OWN_PATH "/proc/self/exe"
#define PROBES 32

static char zero_filled[3000];

static uint64_t own_offset(const struct binary *binary, const void *address)
{
	uint64_t load_bias = getauxval(AT_ENTRY) - binary->entry_vaddr, offset;
	assert_true(binary_vaddr_to_offset(binary, (uintptr_t)address - load_bias, &offset));
	return offset;
}

static void assert_well_formed(const struct symtab *symtab)
{
	uint64_t end = 0;
	vector_for_each(symbol, &symtab->symbols) {
		assert_true(symbol->size && symbol->offset >= end);
		end = symbol->offset + symbol->size;
	}
}

static void test_own_symbols(UNUSED void **state)
{
	AUTO_DESTROY(binary) struct binary *binary = NULL;
	AUTO_DESTROY(symtab) struct symtab *symtab = NULL;
	assert_ok(binary_open(OWN_PATH, &binary));
	assert_ok(symtab_load(binary, NULL, &symtab));
	assert_well_formed(symtab);
	assert_string_equal(symtab_find(symtab, own_offset(binary, test_own_symbols) + 1)->name,
			    "test_own_symbols");
	assert_string_equal(symtab_find(symtab, own_offset(binary, &zero_filled[2999]))->name,
			    "zero_filled");
	assert_null(symtab_find(symtab, 0));
}

static void test_overwritten_file_gives_an_error(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	assert_ok(file_read(OWN_PATH, 256 * MIB, &bytes));
	for (int truncated = 0; truncated < 2; truncated++) {
		AUTO_CLOSE int fd = memfd_create("copy", 0);
		assert_ok(file_write(fd, "copy", buffer_span(&bytes)));
		assert_int_equal(futimens(fd, (struct timespec[2]){ 0 }), 0);
		AUTO_DESTROY(binary) struct binary *binary = NULL;
		assert_ok(binary_open_fd(dup(fd), "copy", &binary));
		assert_true(truncated ? ftruncate(fd, 100) == 0 : pwrite(fd, "x", 1, 5000) == 1);
		struct symtab *symtab;
		assert_error(symtab_load(binary, NULL, &symtab), "overwritten");
	}
}

/* Asks everything that a report or a recording would, and says whether any of it had an answer. */
static bool read_everything(const struct binary *binary, const uint64_t offsets[PROBES])
{
	AUTO_DESTROY(symtab) struct symtab *symtab = NULL;
	if (error_discard(symtab_load(binary, NULL, &symtab)))
		return false;
	assert_well_formed(symtab);
	AUTO_DESTROY(debug_info) struct debug_info *info = NULL;
	struct source_chain chains[PROBES];
	if (!error_discard(debug_info_open(binary, NULL, &info)))
		assert_ok(debug_info_resolve(info, offsets, PROBES, SOURCE_INLINES, 2, chains));
	AUTO_DESTROY(cfi) struct cfi *cfi = NULL;
	assert_ok(cfi_create(binary, NULL, &cfi));
	for (size_t i = 0; i < PROBES; i++)
		cfi_find_rule(cfi, &machine_x86_64, offsets[i], i % 2, &(struct rule){ 0 });
	return symtab_find(symtab, offsets[0]);
}

static void test_damage_costs_only_names(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_DESTROY(binary) struct binary *whole = NULL;
	assert_ok(file_read(OWN_PATH, 256 * MIB, &bytes));
	assert_ok(binary_open(OWN_PATH, &whole));
	uint64_t seed = 1, rounds = 150, offsets[PROBES] = { own_offset(whole, read_everything) };
	const struct section *text = binary_section(whole, ".text");
	for (size_t i = 1; i < PROBES; i++)
		offsets[i] = text->file_offset + random_next(&seed) % text->size;

	size_t named = 0;
	for (uint64_t round = 0; round < rounds; round++) {
		AUTO_BUFFER struct buffer copy = { 0 };
		buffer_put_span(&copy, buffer_span(&bytes));
		/* In turn: the headers at the start, those at the end, and each section. */
		const struct section *section =
			&whole->sections.items[round % whole->sections.count];
		uint64_t starts[] = { 0, copy.size - 2 * KIB, section->file_offset };
		uint64_t sizes[] = { KIB, 2 * KIB, MAX(section->size, 1) };
		size_t target = MIN(round % 7, 2);
		for (int i = 0; i < 12; i++)
			copy.data[(starts[target] + random_next(&seed) % sizes[target]) %
				  copy.size] = random_next(&seed);
		AUTO_DESTROY(binary) struct binary *binary = NULL;
		if (!error_discard(binary_open_memory(buffer_span(&copy), "copy", &binary)))
			named += read_everything(binary, offsets);
	}
	assert_true(named > rounds / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_own_symbols),
		cmocka_unit_test(test_overwritten_file_gives_an_error),
		cmocka_unit_test(test_damage_costs_only_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
