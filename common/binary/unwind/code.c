#include "common/binary/unwind/code.h"

#include "common/base/text.h"
#include "common/binary/elf/section.h"
#include "common/binary/unwind/x86_epilogue.h"

#define CODE_WINDOW 16
/* A function has made room for its variables within so many bytes of its start. */
#define PROLOGUE_WINDOW 96
/* How much of a function is searched for a jump to another. */
#define TAIL_CALL_WINDOW (4 * KIB)
/* How far the way to a return may lead in each direction. */
#define RETURN_WINDOW (8 * KIB)
/* About the length of the dynamic linker's entry code. */
#define ENTRY_CODE_SIZE 96

void code_deinit(struct code *code)
{
	symtab_destroy(code->symbols);
	x86_decoder_destroy(code->decoder);
	pthread_mutex_destroy(&code->lock);
}

struct span code_read(const struct code *code, uint64_t file_offset, size_t size, uint8_t *storage)
{
	const struct binary *binary = code->binary;
	size = file_offset < binary->size ? MIN(size, binary->size - file_offset) : 0;
	bool failed = binary->debug_only ||
		      error_keep_shortage(code->shortage,
					  binary_read(binary, file_offset, size, storage));
	return span_of(storage, failed ? 0 : size);
}

bool code_is_in_plt(const struct code *code, uint64_t file_offset)
{
	vector_for_each(section, &code->binary->sections) {
		if (file_offset - section->file_offset < section->size && section_is_plt(section))
			return true;
	}
	return false;
}

static const struct symtab *symbols_of(struct code *code)
{
	pthread_mutex_lock(&code->lock);
	if (!code->symbols_tried)
		error_keep_shortage(code->shortage,
				    symtab_load(code->binary, code->locator, &code->symbols));
	code->symbols_tried = true;
	pthread_mutex_unlock(&code->lock);
	return code->symbols;
}

static const struct x86_decoder *decoder_of(struct code *code)
{
	pthread_mutex_lock(&code->lock);
	if (!code->decoder_tried && code->binary->arch == ARCH_X86_64)
		error_keep_shortage(code->shortage,
				    x86_decoder_create(ARCH_X86_64, &code->decoder));
	code->decoder_tried = true;
	pthread_mutex_unlock(&code->lock);
	return code->decoder;
}

struct code_range code_range_at(struct code *code, uint64_t file_offset)
{
	const struct symtab *symtab = symbols_of(code);
	if (!symtab)
		return (struct code_range){ .size = UINT64_MAX };
	const symbol_vector *symbols = &symtab->symbols;
	const struct symbol *symbol = symbols_find(symbols, file_offset);
	if (symbol)
		return (struct code_range){ symbol->offset, symbol->size, true };
	size_t next = vector_upper_bound(symbols, offset, file_offset);
	uint64_t start = next ? symbols->items[next - 1].offset + symbols->items[next - 1].size : 0;
	uint64_t end = next < symbols->count ? symbols->items[next].offset : UINT64_MAX;
	return (struct code_range){ start, .size = end - start };
}

const char *code_name_at(struct code *code, uint64_t file_offset)
{
	const struct symtab *symtab = symbols_of(code);
	const struct symbol *symbol = symtab ? symtab_find(symtab, file_offset) : NULL;
	return symbol ? symbol->name : "";
}

enum call_kind code_call_before(const struct code *code, const struct machine *machine,
				uint64_t file_offset, uint64_t *ret)
{
	uint8_t before[MACHINE_CALL_BYTES];
	if (code_read(code, file_offset - sizeof(before), sizeof(before), before).size !=
	    sizeof(before))
		return CALL_UNREADABLE;
	int64_t distance = 0;
	enum call_kind kind = machine->decode_call(before, &distance);
	*ret = file_offset + distance;
	return kind;
}

/* An ifunc's variants have its name within theirs, as memmove has __memmove_avx_unaligned. */
static bool is_stub_of(const char *stub, const char *function)
{
	size_t length = strlen(stub) - strlen("@plt");
	return text_ends_with(stub, "@plt") && length &&
	       memmem(function, strlen(function), stub, length);
}

bool code_call_reaches(struct code *caller, const struct machine *machine, uint64_t target,
		       struct code *callee, uint64_t file_offset)
{
	if (code_is_in_plt(caller, target))
		return is_stub_of(code_name_at(caller, target), code_name_at(callee, file_offset));
	if (caller != callee)
		return false;
	/* Without a symbol, the function starts somewhere in the gap before the offset. */
	struct code_range range = code_range_at(callee, file_offset);
	if (target >= range.start && target <= (range.is_function ? range.start : file_offset))
		return true;
	struct code_range called = code_range_at(caller, target);
	uint8_t bytes[TAIL_CALL_WINDOW];
	return range.is_function && called.is_function && called.start == target &&
	       machine->jumps_to(code_read(caller, target, MIN(called.size, sizeof(bytes)), bytes),
				 (int64_t)(range.start - target));
}

uint32_t code_locals_size(const struct code *code, const struct machine *machine,
			  const struct code_range *function)
{
	uint8_t prologue[PROLOGUE_WINDOW];
	size_t size = MIN(sizeof(prologue), function->size);
	return machine->locals_size(code_read(code, function->start, size, prologue));
}

/* musl's entry code has no unwind information, nor glibc's under which constructors run. */
static bool is_entry_code(struct code *code, uint64_t file_offset, const struct code_range *range)
{
	const struct binary *binary = code->binary;
	uint64_t entry;
	if (!binary->entry_vaddr || !binary_vaddr_to_offset(binary, binary->entry_vaddr, &entry) ||
	    file_offset - entry >= ENTRY_CODE_SIZE)
		return false;
	if (range->is_function) {
		const char *name = code_name_at(code, file_offset);
		return strcmp(name, "_start") == 0 || strcmp(name, "_dl_start_user") == 0;
	}
	/* Older linkers give every library an entry point, at the start of its code. */
	const struct section *text = binary_section(binary, ".text");
	bool is_program = binary->elf_type == ET_EXEC || binary_section(binary, ".interp");
	return range->start <= entry && (is_program || (text && text->file_offset != entry));
}

static bool infer_rule(struct code *code, uint64_t frame_offset, bool interrupted,
		       const struct code_range *range, struct rule *ret)
{
	bool ends_with_call = range->is_function && frame_offset == range->start + range->size;
	const struct x86_decoder *decoder = decoder_of(code);
	if (!decoder || ends_with_call)
		return false;
	uint8_t bytes[2 * RETURN_WINDOW];
	size_t position = MIN(frame_offset, RETURN_WINDOW);
	struct span around = code_read(code, frame_offset - position, sizeof(bytes), bytes);
	return x86_follow_to_return(decoder, around, position, !interrupted, ret);
}

void code_find_rule(struct code *code, const struct machine *machine, uint64_t file_offset,
		    bool interrupted, struct rule *ret)
{
	uint8_t here[CODE_WINDOW], prologue[CODE_WINDOW];
	uint64_t frame_offset = file_offset + !interrupted, target;
	struct bare_code bare = { code_read(code, frame_offset, sizeof(here), here), interrupted,
				  .in_plt = code_is_in_plt(code, file_offset) };
	bare.call = interrupted ? CALL_UNREADABLE
				: code_call_before(code, machine, frame_offset, &target);
	/* Stubs and signal frames are the common cases, and need no symbols. */
	if (machine->recognize(&bare, ret))
		return;

	struct code_range range = code_range_at(code, file_offset);
	if (range.is_function) {
		bare.prologue = code_read(code, range.start, sizeof(prologue), prologue);
		bare.position = frame_offset - range.start;
	}
	if (is_entry_code(code, file_offset, &range))
		*ret = (struct rule){ .kind = RULE_OUTERMOST };
	else if (!machine->recognize(&bare, ret) &&
		 !infer_rule(code, frame_offset, interrupted, &range, ret))
		*ret = (struct rule){ .kind = RULE_UNKNOWN };
	ret->follows_no_call = bare.call == CALL_NONE;
}
