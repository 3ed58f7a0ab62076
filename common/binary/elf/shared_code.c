#include "common/binary/elf/shared_code.h"

#include <ctype.h>

#include "common/base/text.h"

#define MARK "@shared@"
/* 16 digits and an E. */
#define RUST_HASH_LENGTH 17

static bool is_mangled(const char *name)
{
	return name[0] == '_' && name[1] && strchr("ZRD", name[1]);
}

/* In C, weak names, old versions and names that are reserved for the system are aliases. */
static bool may_be_own_function(const struct candidate *candidate)
{
	const char *name = candidate->symbol.name;
	return candidate->function && !candidate->indirect &&
	       (is_mangled(name) || (!candidate->fallback && name[0] != '_'));
}

static bool are_one_function(const char *a, const char *b)
{
	size_t same = 0;
	while (a[same] && a[same] == b[same])
		same++;
	const char *rest_a = a + same, *rest_b = b + same;
	/*
	 * They differ only in suffixes such as `.localalias`, or one adds the `64` of large files.
	 */
	bool stems_end = strchr(".", *rest_a) && strchr(".", *rest_b);
	if (stems_end || (!is_mangled(a) && memchr(a, '.', same)))
		return true;
	if (!*rest_a || !*rest_b)
		return strcmp(*rest_a ? rest_a : rest_b, "64") == 0;
	if (!is_mangled(a) || strlen(rest_a) != strlen(rest_b))
		return false;
	/* The variants of a constructor or destructor differ in one digit: C1 and C2, D1 and D2. */
	if (same && strchr("CDI", a[same - 1]) && isdigit((unsigned char)*rest_a))
		return strcmp(rest_a + 1, rest_b + 1) == 0;
	/* Instances of a generic Rust function differ in their hash. */
	size_t length = strcspn(rest_a, ".");
	return length <= RUST_HASH_LENGTH && same + length > RUST_HASH_LENGTH + strlen("17h") &&
	       text_starts_with(rest_a + length - RUST_HASH_LENGTH - strlen("17h"), "17h");
}

static struct error *mark_place(struct candidate *first, const struct candidate *end,
				struct arena *names)
{
	const char *second = NULL, *previous = first->symbol.name;
	size_t others = 0;
	for (const struct candidate *other = first + 1; other < end; other++) {
		const char *name = other->symbol.name;
		if (!may_be_own_function(other) || are_one_function(first->symbol.name, name) ||
		    are_one_function(previous, name))
			continue;
		second = second ?: name;
		previous = name;
		others++;
	}
	if (others == 1)
		first->symbol.name =
			arena_printf(names, "%s" MARK "%s", first->symbol.name, second);
	else if (others)
		first->symbol.name = arena_printf(names, "%s" MARK "%s@%zu", first->symbol.name,
						  second, others - 1);
	TRY_ALLOC(first->symbol.name);
	return NULL;
}

struct error *symbol_list_mark_shared(candidate_vector *list, struct arena *names)
{
	for (size_t start = 0, end = 0; start < list->count; start = end) {
		struct candidate *first = &list->items[start];
		while (end < list->count &&
		       list->items[end].symbol.offset == first->symbol.offset &&
		       list->items[end].symbol.size == first->symbol.size)
			end++;
		if (end - start > 1 && first->symbol.size && may_be_own_function(first))
			TRY(mark_place(first, list->items + end, names));
	}
	return NULL;
}

bool shared_name_parse(const char *name, struct shared_name *ret)
{
	const char *mark = strstr(name, MARK);
	if (!mark)
		return false;
	const char *second = mark + strlen(MARK), *count = strchrnul(second, '@');
	*ret = (struct shared_name){ span_of(name, mark - name), span_of(second, count - second),
				     count + (*count != '\0') };
	return true;
}
