#include "report/pack/packer.h"

/* The first symbol that is offered for a place wins. */
static struct error *add_symbol(struct module_packer *packer, uint32_t slot, struct symbol symbol)
{
	uint64_t key[] = { slot, symbol.offset };
	size_t known = packer->symbols.keys.count;
	uint32_t id;
	TRY_ALLOC(intern(&packer->symbols, span_of(key, sizeof(key)), &id));
	if (id < known)
		return NULL;
	struct trace_symbol row = { packer->written_id, slot, symbol.offset, symbol.size,
				    symbol.name };
	return trace_writer_add(packer->writer, TRACE_SYMBOLS, &row, NULL);
}

struct error *pack_symbols(struct module_packer *packer)
{
	const struct trace *trace = packer->reader.input->trace;
	const struct symbolizer *symbolizer = packer->reader.input->symbolizer;
	vector_for_each(frame, packer->frames) {
		const struct trace_symbol *embedded =
			trace_find_symbol(trace, &trace->frames.items[*frame]);
		const struct resolved_frame *resolved = &symbolizer->frames.items[*frame];
		const struct function *function = symbolizer_function(symbolizer, *frame);
		const char *name = function->flags & FUNCTION_UNNAMED ? "" : function->mangled;
		if ((!embedded || !*embedded->name) && resolved->function_size &&
		    module_has_file_offsets(&trace->modules.items[packer->reader.module]))
			TRY(add_symbol(packer, 0,
				       (struct symbol){ resolved->function_offset,
							resolved->function_size, name }));
	}
	size_t end = vector_upper_bound(&trace->symbols, module, packer->reader.module);
	for (size_t i = vector_upper_bound(&trace->symbols, module, packer->reader.module - 1);
	     i < end; i++) {
		const struct trace_symbol *row = &trace->symbols.items[i];
		TRY(add_symbol(packer, row->slot,
			       (struct symbol){ row->offset, row->size, row->name }));
	}
	return NULL;
}

/*
 * If the bytes at the cursor could be a direct call or jump, gives its distance from them. This
 * needs no disassembler, and a false match is harmless: it must hit a symbol's very start to count.
 */
static bool read_branch(enum arch arch, struct cursor code, int64_t *ret)
{
	if (arch == ARCH_ARM64) {
		bool aligned = code.position % 4 == 0;
		uint32_t word = cursor_u32(&code);
		*ret = (int32_t)(word << 6) / 16;
		return aligned && (word & 0x7c000000) == 0x14000000;
	}
	uint8_t opcode = cursor_u8(&code);
	bool conditional = opcode == 0x0f && (cursor_u8(&code) & 0xf0) == 0x80;
	*ret = (int64_t)(int32_t)cursor_u32(&code) + (conditional ? 6 : 5);
	return !code.failed && (conditional || opcode == 0xe8 || opcode == 0xe9);
}

struct error *pack_call_targets(struct module_packer *packer, uint64_t offset,
				const struct machine_code *code)
{
	for (struct cursor at = cursor_of(code->bytes); cursor_remaining(&at); at.position++) {
		int64_t distance;
		struct symbol target;
		if (read_branch(code->arch, at, &distance) &&
		    code_reader_symbol_at(&packer->reader, offset + at.position + distance,
					  &target))
			TRY(add_symbol(packer, 0, target));
	}
	return NULL;
}
