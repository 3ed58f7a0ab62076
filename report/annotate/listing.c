/* Reads the output of GNU's and LLVM's objdump, and gives both the same plain form. */
#include <ctype.h>

#include "common/base/text.h"
#include "report/annotate/disassembler.h"

void listing_deinit(struct listing *listing)
{
	vector_deinit(&listing->instructions);
	arena_deinit(&listing->storage);
}

static bool is_one_of(const char *word, const char *const *words)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words;
}

static bool is_branch(enum arch arch, const char *mnemonic)
{
	if (arch == ARCH_ARM64)
		return text_starts_with(mnemonic, "b.") || text_starts_with(mnemonic, "bc.") ||
		       is_one_of(mnemonic,
				 (const char *[]){ "b", "bl", "cbz", "cbnz", "tbz", "tbnz", NULL });
	return mnemonic[0] == 'j' || text_starts_with(mnemonic, "call") ||
	       text_starts_with(mnemonic, "loop") || strcmp(mnemonic, "xbegin") == 0;
}

/* Removes names, which can only be our own file's section, and comments. */
static void cut_remarks(enum arch arch, char *text)
{
	char *comment = strstr(text, arch == ARCH_ARM64 ? "//" : "#");
	if (comment)
		*comment = '\0';
	char *name = strstr(text, "<.text");
	if (name)
		*name = '\0';
}

/* Joins the words with single spaces, after a mnemonic of even width, and finds the target. */
static void parse_words(enum arch arch, char *text, struct buffer *out, struct instruction *ret)
{
	bool branch = false;
	char *position;
	buffer_clear(out);
	for (char *word = strtok_r(text, " \t", &position); word;
	     word = strtok_r(NULL, " \t", &position)) {
		buffer_printf(out, out->size ? " %s" : "%-7s", word);
		/*
		 * Only a last word that is a bare number is a target, and prefixes may come first.
		 */
		ret->branches = branch && text_starts_with(word, "0x") &&
				text_to_u64(word, &ret->target_vaddr);
		branch = branch || is_branch(arch, word);
	}
	while (out->size && out->data[out->size - 1] == ' ')
		out->size--;
}

struct error *listing_parse(struct listing *listing, const struct machine_code *code, char *output)
{
	AUTO_BUFFER struct buffer text = { 0 };
	for (char *line; (line = strsep(&output, "\n"));) {
		char *rest;
		struct instruction instruction = { .elf_vaddr = strtoull(line, &rest, 16) };
		if (rest == line || *rest != ':' || !isspace((unsigned char)rest[1]) ||
		    instruction.elf_vaddr - code->elf_vaddr >= code->bytes.size)
			continue;
		if (listing->instructions.count &&
		    instruction.elf_vaddr <= vector_last(&listing->instructions)->elf_vaddr)
			continue;
		cut_remarks(code->arch, rest);
		parse_words(code->arch, rest + 1, &text, &instruction);
		TRY(buffer_check(&text));
		TRY_ALLOC(instruction.text = arena_copy(&listing->storage, buffer_span(&text)));
		TRY_ALLOC(vector_push(&listing->instructions, instruction));
	}
	return NULL;
}
