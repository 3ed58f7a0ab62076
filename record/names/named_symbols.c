#include "record/names/named_symbols.h"

#include "common/binary/demangle/demangle.h"

bool binary_has_code_at(const struct binary *binary, uint64_t file_offset)
{
	vector_for_each(segment, &binary->segments) {
		if (segment->executable && file_offset - segment->file_offset < segment->file_size)
			return true;
	}
	return false;
}

uint64_t name_take_displacement(char *name)
{
	char *plus = strrchr(name, '+');
	uint64_t displacement;
	if (!plus || !text_to_u64(plus + 1, &displacement))
		return 0;
	*plus = '\0';
	return displacement;
}

static bool has_offset(const candidate_vector *found, uint64_t offset)
{
	vector_for_each(candidate, found) {
		if (candidate->symbol.offset == offset)
			return true;
	}
	return false;
}

struct error *named_symbols_init(struct named_symbols *symbols, const struct binary *binary,
				 const char *name, bool only_code)
{
	*symbols = (struct named_symbols){ .suggestion.word = name,
					   .symtab = calloc(1, sizeof(*symbols->symtab)) };
	TRY_ALLOC(symbols->symtab);
	AUTO_VECTOR candidate_vector candidates = { 0 };
	TRY(symtab_list_candidates(symbols->symtab, binary, NULL, &candidates));
	vector_for_each(candidate, &candidates) {
		const struct symbol *symbol = &candidate->symbol;
		if (only_code && !binary_has_code_at(binary, symbol->offset))
			continue;
		const char *readable =
			demangle(&symbols->symtab->names, symbol->name, DEMANGLE_SHORT);
		TRY_ALLOC(readable);
		suggestion_offer(&symbols->suggestion, readable);
		if ((strcmp(symbol->name, name) == 0 || strcmp(readable, name) == 0) &&
		    !has_offset(&symbols->found, symbol->offset))
			TRY_ALLOC(vector_push(&symbols->found, *candidate));
	}
	return NULL;
}

void named_symbols_deinit(struct named_symbols *symbols)
{
	vector_deinit(&symbols->found);
	symtab_destroy(symbols->symtab);
}
