#include "common/cli/name_fold.h"

#include "common/base/text.h"
#include "common/base/vector.h"
#include "common/cli/escape.h"

/* Nobody reads brackets that are nested deeper, in a name that is too long already. */
#define DEEPEST_KEPT 3
#define SCOPE "::"
/* A shorter beginning of a word says nothing. */
#define SHORTEST_WORD 4
/* With less room than this, marks would be all that is left of a method. */
#define NARROWEST_METHOD 8

/* A pair of brackets, as offsets in the name. `close` is 0 if it was never closed. */
struct group {
	size_t open, close;
	bool can_fold;
};

/* In the order in which they open. */
typedef VECTOR(struct group) group_vector;

struct folding {
	size_t depth;
	/* How many bytes of a folded group's start stay. */
	size_t kept;
	const char *mark;
};

static bool is_word_character(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_' || (uint8_t)c >= 0x80;
}

/* The length of a token at `at` whose brackets are none, such as `operator<<` or `->`; or 0. */
static size_t false_bracket_length(const char *name, const char *at)
{
	static const char *const tokens[] = { "<=>", "<<=", ">>=", "<<", ">>", "<=",
					      ">=",  "->",  "()",  "[]", "<",  ">" };
	const size_t word = strlen("operator");
	if (text_starts_with(at, "->"))
		return 2;
	if (*at != 'o' || !text_starts_with(at, "operator") ||
	    (at > name && is_word_character(at[-1])))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(tokens); i++) {
		if (text_starts_with(at + word, tokens[i]))
			return word + strlen(tokens[i]);
	}
	return 0;
}

/*
 * Arguments follow a name. Other brackets hold the name itself, as in `(anonymous namespace)`, Go's
 * `(*Server).Serve` and Rust's `<Vec<T> as Drop>::drop` and `ptr::<impl Foo>::bar`.
 */
static bool holds_arguments(const char *name, const char *open)
{
	if (open == name || text_starts_with(open, "<impl "))
		return false;
	if (*open == '<' && open - name >= 2 && open[-1] == ' ')
		return open[-2] == '<';
	return is_word_character(open[-1]) || strchr(">)]=+-*/%!|^~", open[-1]) ||
	       (*open == '<' && open[-1] == ':');
}

/* A `>` that closes nothing is a comparison, and so is a `<` that is open when `)` comes. */
static void close_group(const char *name, size_t at, group_vector *groups, u32_vector *open)
{
	char opener = name[at] == ')' ? '(' : name[at] == ']' ? '[' : '<';
	while (open->count) {
		struct group *group = &groups->items[*vector_last(open)];
		bool matches = name[group->open] == opener;
		if (!matches && name[group->open] != '<')
			return;
		open->count--;
		if (matches) {
			group->close = at;
			return;
		}
	}
}

static bool find_groups(const char *name, group_vector *groups)
{
	AUTO_VECTOR u32_vector open = { 0 };
	for (size_t at = 0; name[at]; at++) {
		size_t skipped = false_bracket_length(name, name + at);
		if (skipped) {
			at += skipped - 1;
		} else if (strchr(">)]", name[at])) {
			close_group(name, at, groups, &open);
		} else if (strchr("<([", name[at])) {
			struct group group = { at, 0, holds_arguments(name, name + at) };
			if (!vector_push(&open, groups->count) || !vector_push(groups, group))
				return false;
		}
	}
	return true;
}

/* The start of a group's contents: whole characters, and no bracket that would stay open. */
static size_t kept_length(const char *contents, size_t most)
{
	size_t length = 0;
	while (length < most && !strchr("<([", contents[length]))
		length++;
	while (length && (contents[length] & 0xc0) == 0x80)
		length--;
	return length >= SHORTEST_WORD ? length : 0;
}

/* Returns how many groups it folded. `folding.depth` is at most DEEPEST_KEPT. */
static size_t put_folded(struct buffer *out, const char *name, const group_vector *groups,
			 struct folding folding)
{
	size_t closes[DEEPEST_KEPT], depth = 0, done = 0, folded = 0;
	vector_for_each(group, groups) {
		if (!group->can_fold || !group->close || group->open < done)
			continue;
		while (depth && closes[depth - 1] < group->open)
			depth--;
		size_t start = group->open + 1;
		if (depth < folding.depth) {
			closes[depth++] = group->close;
		} else if (group->close - start > folding.kept + strlen(folding.mark)) {
			buffer_put(out, name + done,
				   start - done + kept_length(name + start, folding.kept));
			buffer_put_text(out, folding.mark);
			done = group->close;
			folded++;
		}
	}
	buffer_put_text(out, name + done);
	return folded;
}

void name_fold(struct buffer *out, const char *name, size_t depth, const char *mark)
{
	AUTO_VECTOR group_vector groups = { 0 };
	out->failed |= !find_groups(name, &groups);
	put_folded(out, name, &groups, (struct folding){ MIN(depth, DEEPEST_KEPT), 0, mark });
}

/* Leaves in `ret` the least folded name that fits, or else the most folded. */
static void fold_to_width(const char *name, size_t width, struct buffer *ret)
{
	AUTO_VECTOR group_vector groups = { 0 };
	ret->failed |= !find_groups(name, &groups);
	for (size_t depth = DEEPEST_KEPT + 1; depth-- > 0;) {
		struct folding folding = { depth, 0, CUT_MARK };
		buffer_clear(ret);
		size_t folded = put_folded(ret, name, &groups, folding);
		size_t used = escape_width(buffer_text(ret));
		if (used > width)
			continue;
		/* The first words of the arguments often tell two instances apart. */
		AUTO_BUFFER struct buffer fuller = { 0 };
		folding.kept = (width - used) / MAX(folded, 1);
		put_folded(&fuller, name, &groups, folding);
		if (!fuller.failed && escape_width(buffer_text(&fuller)) <= width) {
			buffer_clear(ret);
			buffer_put_span(ret, buffer_span(&fuller));
		}
		return;
	}
}

/* The longest run of final scopes that fits, from its `::` on; or else the last scope alone. */
static const char *final_scopes(const char *name, size_t width)
{
	const char *scopes = name;
	for (const char *at = name + strlen(name); at > name; at--) {
		if (!text_starts_with(at, SCOPE))
			continue;
		if (escape_width(at) > width)
			return scopes == name ? at : scopes;
		scopes = at;
	}
	return scopes;
}

/* Where only the method is left, appends what fits of its class's name. Returns the columns. */
static size_t put_class(struct buffer *out, const char *name, const char *method, size_t width)
{
	if (strstr(method + 1, SCOPE))
		return 0;
	const char *start = method;
	while (start > name && start[-1] != ':')
		start--;
	AUTO_FREE char *word =
		strndup(start, kept_length(start, MIN(width, (size_t)(method - start))));
	out->failed |= !word;
	return word && escape_width(word) <= width ? escape_fit(out, word, width) : 0;
}

static size_t put_shortened(struct buffer *out, const char *name, size_t width)
{
	AUTO_BUFFER struct buffer folded = { 0 };
	fold_to_width(name, width, &folded);
	out->failed |= folded.failed;
	const char *text = buffer_text(&folded);
	const size_t mark = strlen(CUT_MARK);
	if (escape_width(text) <= width || width < NARROWEST_METHOD)
		return escape_fit(out, text, width);
	const char *scopes = final_scopes(text, width - mark);
	if (scopes == text)
		return escape_fit(out, text, width);
	/* Where not even the method fits, its letters say more than the colons. */
	size_t used = mark;
	if (escape_width(scopes) > width - mark)
		scopes += strlen(SCOPE);
	else
		used += put_class(out, text, scopes, width - mark - escape_width(scopes));
	buffer_put_text(out, CUT_MARK);
	return used + escape_fit(out, scopes, width - used);
}

size_t name_fit(struct buffer *out, const char *name, size_t width)
{
	size_t indent = strspn(name, " ");
	if (escape_width(name) <= width || indent >= width)
		return escape_fit(out, name, width);
	buffer_put(out, name, indent);
	return indent + put_shortened(out, name + indent, width - indent);
}
