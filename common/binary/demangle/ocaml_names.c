#include "common/binary/demangle/ocaml_names.h"

#include <ctype.h>

#include "common/base/text.h"

#define PREFIX "caml"

bool ocaml_is_mangled(const char *name)
{
	return text_starts_with(name, PREFIX) && isupper((unsigned char)name[strlen(PREFIX)]) &&
	       (strstr(name, "__") || strpbrk(name, ".$"));
}

static const char *find_stamp(const char *name)
{
	const char *last = strrchr(name, '_');
	bool is_stamp = last && last[1] && !last[1 + strspn(last + 1, "0123456789")];
	/* A constant is a bare number in its module. */
	return is_stamp && last[-1] != '_' ? last : NULL;
}

/* Operators are spelled as $ and two hexadecimal digits. Gives the character, or 0. */
static int escaped_character(const char *text)
{
	if (text[0] != '$' || !isxdigit((unsigned char)text[1]) ||
	    !isxdigit((unsigned char)text[2]))
		return 0;
	int character = (int)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
	return ispunct(character) || character == ' ' ? character : 0;
}

void ocaml_demangle(const char *name, bool with_stamp, struct buffer *out)
{
	const char *end = (with_stamp ? NULL : find_stamp(name)) ?: name + strlen(name);
	for (const char *c = name + strlen(PREFIX); c < end; c++) {
		int escaped = escaped_character(c);
		bool is_separator = text_starts_with(c, "__");
		buffer_put_u8(out, escaped ?: is_separator || *c == '$' ? '.' : *c);
		c += escaped ? strlen("2b") : is_separator;
	}
}
