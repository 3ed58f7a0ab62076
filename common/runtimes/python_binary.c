#include "common/runtimes/python_binary.h"

#include "common/binary/elf/section.h"

#define LARGEST_EVAL_LOOP (4 * MIB)
#define FEWEST_COLD_JUMPS 8

enum known_symbol {
	ANY_VERSION,
	RUNTIME,
	EVAL,
	VERSION,
	SINCE_3_9,
	SINCE_3_10,
	KNOWN_SYMBOLS
};

static const char *const symbol_names[KNOWN_SYMBOLS] = {
	[ANY_VERSION] = "PyEval_EvalFrameEx",  [RUNTIME] = PYTHON_RUNTIME_SYMBOL,
	[EVAL] = "_PyEval_EvalFrameDefault",   [VERSION] = PYTHON_VERSION_SYMBOL,
	[SINCE_3_9] = PYTHON_SINCE_3_9_SYMBOL, [SINCE_3_10] = PYTHON_SINCE_3_10_SYMBOL,
};

/* Fills in the known symbols that a table defines. Most files are ruled out by their strings. */
static struct error *find_symbols(const struct binary *binary, const struct section *table,
				  Elf64_Sym *ret)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct span strings;
	TRY(symbol_strings_load(binary, table, &scratch, &strings));
	const char *telltale = "PyEval_EvalFrame";
	if (!memmem(strings.data, strings.size, telltale, strlen(telltale)))
		return NULL;
	return symbol_table_find(binary, table, strings, symbol_names, KNOWN_SYMBOLS, ret);
}

/* What is not in the file reads as zeros. */
static struct error *read_data(const struct binary *binary, uint64_t elf_vaddr, size_t size,
			       void *ret)
{
	memset(ret, 0, size);
	uint64_t offset;
	if (!binary_vaddr_to_offset(binary, elf_vaddr, &offset) || offset > binary->size ||
	    size > binary->size - offset)
		return NULL;
	return binary_read(binary, offset, size, ret);
}

static struct error *find_layout(const struct binary *binary, const Elf64_Sym *symbols,
				 struct python_binary *ret)
{
	struct python_signs signs = { .is_since_3_9 = symbols[SINCE_3_9].st_value,
				      .is_since_3_10 = symbols[SINCE_3_10].st_value };
	TRY(read_data(binary, ret->runtime_vaddr, sizeof(signs.runtime), signs.runtime));
	if (symbols[VERSION].st_value)
		TRY(read_data(binary, symbols[VERSION].st_value, sizeof(signs.version),
			      &signs.version));
	ret->has_layout = python_layout_identify(&signs, &ret->layout);
	return NULL;
}

/* The file offsets outside a function that its conditional jumps lead to, and a few false ones. */
static struct error *list_far_jumps(const struct binary *binary, struct symbol function,
				    u64_vector *ret)
{
	enum {
		JUMP_SIZE = 6,
		TWO_BYTE_OPCODE = 0x0f,
		JUMP_OPCODES = 0x80
	};
	if (function.size > LARGEST_EVAL_LOOP)
		return NULL;
	AUTO_FREE uint8_t *code = malloc(function.size + 1);
	TRY_ALLOC(code);
	TRY(binary_read(binary, function.offset, function.size, code));
	for (size_t i = 0; i + JUMP_SIZE <= function.size; i++) {
		if (code[i] != TWO_BYTE_OPCODE || (code[i + 1] & 0xf0) != JUMP_OPCODES)
			continue;
		int32_t distance;
		memcpy(&distance, code + i + 2, sizeof(distance));
		uint64_t target = function.offset + i + JUMP_SIZE + distance;
		if (target - function.offset >= function.size && target < binary->size)
			TRY_ALLOC(vector_push(ret, target));
	}
	return NULL;
}

/* The cold part has no name in a stripped file. It is the function that most jumps lead into. */
static struct error *find_cold_part(const struct binary *binary, struct python_binary *python)
{
	AUTO_VECTOR u64_vector targets = { 0 };
	TRY(list_far_jumps(binary, python->eval_loop[0], &targets));
	if (targets.count < FEWEST_COLD_JUMPS)
		return NULL;
	AUTO_VECTOR symbol_vector functions = { 0 };
	TRY(symbol_list_unwind_ranges(binary, &functions));
	size_t most = FEWEST_COLD_JUMPS - 1;
	vector_for_each(function, &functions) {
		/*
		 * This saves counting for most functions: the cold part is larger than its jumps.
		 */
		if (function->size <= most)
			continue;
		size_t jumps = 0;
		vector_for_each(target, &targets)
			jumps += *target - function->offset < function->size;
		if (jumps > most)
			python->eval_loop[1] = *function;
		most = MAX(most, jumps);
	}
	return NULL;
}

struct error *python_binary_read(const struct binary *binary, struct python_binary *ret)
{
	*ret = (struct python_binary){ 0 };
	/* This section, which 3.10 added, also gives away a program that exports nothing. */
	const struct section *runtime = binary_section(binary, ".PyRuntime");
	Elf64_Sym symbols[KNOWN_SYMBOLS] = { 0 };
	vector_for_each(table, &binary->sections) {
		if (table->type == SHT_DYNSYM ||
		    (table->type == SHT_SYMTAB && runtime && !symbols[EVAL].st_value))
			TRY(find_symbols(binary, table, symbols));
	}
	ret->is_python = runtime || symbols[ANY_VERSION].st_value;
	ret->runtime_vaddr = symbols[RUNTIME].st_value ?: runtime ? runtime->elf_vaddr : 0;
	if (!ret->is_python || !ret->runtime_vaddr || !binary->is_64_bit)
		return NULL;
	if (binary_vaddr_to_offset(binary, symbols[EVAL].st_value, &ret->eval_loop[0].offset))
		ret->eval_loop[0].size = symbols[EVAL].st_size;
	TRY(find_layout(binary, symbols, ret));
	/* Later versions say where on the native stack their frames belong. */
	bool needs_every_call = ret->has_layout && ret->layout.minor <= 10;
	return needs_every_call && binary->arch == ARCH_X86_64 ? find_cold_part(binary, ret) : NULL;
}

bool python_binary_locate(const struct python_binary *python, const struct binary *binary,
			  uint64_t mapped_addr, uint64_t mapped_offset, struct python_process *ret)
{
	vector_for_each(segment, &binary->segments) {
		if (!segment->executable ||
		    mapped_offset >= segment->file_offset + segment->file_size)
			continue;
		uint64_t bias =
			mapped_addr - mapped_offset + segment->file_offset - segment->elf_vaddr;
		*ret = (struct python_process){ bias + python->runtime_vaddr, python->layout };
		return true;
	}
	return false;
}
