#include "record/grammar/syntax.h"

#include <ctype.h>
#include <strings.h>

#define SPACE " \t\r\n"
/* What ends an event in a list or a group. */
#define SEPARATORS ",{}" SPACE
/* How much of a long source an error shows on each side of its mark. */
#define ERROR_CONTEXT 60

struct error *syntax_error(const char *source, const char *at, const char *format, ...)
{
	AUTO_ARENA struct arena scratch = { 0 };
	va_list arguments;
	va_start(arguments, format);
	const char *message = arena_vprintf(&scratch, format, arguments);
	va_end(arguments);

	size_t before = MIN((size_t)(at - source), ERROR_CONTEXT);
	char *excerpt =
		arena_copy(&scratch, span_of(at - before, before + strnlen(at, ERROR_CONTEXT)));
	TRY_ALLOC(message && excerpt);
	/* One column for each byte, so that the mark lines up. */
	for (char *c = excerpt; *c; c++) {
		if (*c < ' ' || *c > '~')
			*c = strchr(SPACE, *c) ? ' ' : '?';
	}
	return error_usage("%s\n  %s\n  %*s^", message, excerpt, (int)before, "");
}

void scanner_skip_space(struct scanner *scanner)
{
	scanner->next += strspn(scanner->next, SPACE);
}

bool scanner_accept(struct scanner *scanner, char character)
{
	bool found = *scanner->next == character;
	scanner->next += found;
	return found;
}

static bool accept_prefix(struct scanner *scanner, const char *prefix)
{
	bool found = strncasecmp(scanner->next, prefix, strlen(prefix)) == 0;
	scanner->next += found ? strlen(prefix) : 0;
	return found;
}

static bool at_one_of(const struct scanner *scanner, const char *characters)
{
	return !*scanner->next || strchr(characters, *scanner->next);
}

static struct error *take(struct scanner *scanner, size_t length, const char *what,
			  struct token *ret)
{
	if (length == 0)
		return syntax_error(scanner->source, scanner->next, "expected %s", what);
	ret->at = scanner->next;
	TRY_ALLOC(ret->text = arena_copy(scanner->storage, span_of(ret->at, length)));
	scanner->next += length;
	return NULL;
}

static struct error *take_until(struct scanner *scanner, const char *ends, const char *what,
				struct token *ret)
{
	return take(scanner, strcspn(scanner->next, ends), what, ret);
}

static bool *modifier_flag(struct modifiers *modifiers, char letter)
{
	static const char letters[] = "ukhGHIPSDeW";
	bool *flags[] = { &modifiers->user,	   &modifiers->kernel,	    &modifiers->hypervisor,
			  &modifiers->guest,	   &modifiers->host,	    &modifiers->non_idle,
			  &modifiers->precise_max, &modifiers->sample_read, &modifiers->pinned,
			  &modifiers->exclusive,   &modifiers->weak };
	const char *found = strchr(letters, letter);
	return found ? flags[found - letters] : NULL;
}

static struct error *add_modifier(const char *source, const char *at, struct modifiers *modifiers)
{
	bool *flag = modifier_flag(modifiers, *at);
	if (flag) {
		*flag = true;
	} else if (*at != 'p') {
		return error_advise(
			syntax_error(source, at, "unknown modifier '%c'", *at),
			"the modifiers are: u k h (user, kernel, hypervisor), G H (guest, "
			"host), I (not idle),\np pp ppp P (precise), S (sample the "
			"group's counts), D (pinned), e (exclusive), W (weak group)");
	} else if (++modifiers->precise > 3) {
		return syntax_error(source, at, "the highest precise level is ppp");
	}
	return NULL;
}

struct error *scan_modifiers(struct scanner *scanner, struct modifiers *modifiers)
{
	for (; !at_one_of(scanner, SEPARATORS); scanner->next++) {
		if (*scanner->next != ':')
			TRY(add_modifier(scanner->source, scanner->next, modifiers));
	}
	return NULL;
}

static struct error *scan_value(struct scanner *scanner, const char *ends, struct token *ret)
{
	const char *quote = scanner->next;
	if (!scanner_accept(scanner, '\'') && !scanner_accept(scanner, '"')) {
		size_t length = MIN(strcspn(quote, ends), strcspn(quote, SEPARATORS));
		return take(scanner, length, "a value", ret);
	}
	const char *close = strchr(scanner->next, *quote);
	if (!close)
		return syntax_error(scanner->source, quote, "this quotation mark is not closed");
	TRY(take(scanner, close - scanner->next, "a value", ret));
	scanner->next++;
	return NULL;
}

static struct error *new_term(struct scanner *scanner, struct term_list *terms, struct term **ret)
{
	if (terms->count == SPELLING_TERM_LIMIT)
		return syntax_error(scanner->source, scanner->next, "an event has at most %d terms",
				    SPELLING_TERM_LIMIT);
	*ret = &terms->items[terms->count++];
	**ret = (struct term){ 0 };
	return NULL;
}

static struct error *scan_term(struct scanner *scanner, const char *ends, struct term_list *terms)
{
	struct term *term;
	TRY(new_term(scanner, terms, &term));
	size_t length = MIN(strcspn(scanner->next, ends), strcspn(scanner->next, "=" SEPARATORS));
	TRY(take(scanner, length, "a term or an event's name", &term->key));
	if (scanner->next[strspn(scanner->next, SPACE)] != '=')
		return NULL;
	scanner->next = strchr(scanner->next, '=') + 1;
	scanner_skip_space(scanner);
	return scan_value(scanner, ends, &term->value);
}

struct error *scan_terms(struct scanner *scanner, const char *ends, struct term_list *ret)
{
	scanner_skip_space(scanner);
	while (!at_one_of(scanner, ends)) {
		TRY(scan_term(scanner, ends, ret));
		scanner_skip_space(scanner);
		if (!at_one_of(scanner, ends) && !scanner_accept(scanner, ','))
			return syntax_error(scanner->source, scanner->next, "expected ','%s",
					    *ends == '/' ? " or '/'" : "");
		scanner_skip_space(scanner);
	}
	return NULL;
}

/* What may end most spellings: /TERMS/ and modifiers. */
static struct error *scan_tail(struct scanner *scanner, struct spelling *spelling)
{
	spelling->has_terms = scanner_accept(scanner, '/');
	if (spelling->has_terms) {
		TRY(scan_terms(scanner, "/", &spelling->terms));
		if (!scanner_accept(scanner, '/'))
			return syntax_error(scanner->source, scanner->next,
					    "expected '/' to end the terms");
	}
	const char *start = spelling->whole.at;
	spelling->stem = arena_copy(scanner->storage, span_of(start, scanner->next - start));
	TRY_ALLOC(spelling->stem);
	return scan_modifiers(scanner, &spelling->modifiers);
}

/* Names hold colons too, so only a last field of modifier letters is taken for modifiers. */
static size_t length_before_modifiers(const char *text, size_t length)
{
	const char *colon;
	while ((colon = memrchr(text, ':', length)) &&
	       colon + 1 + strspn(colon + 1, MODIFIER_LETTERS) >= text + length)
		length = colon - text;
	return length;
}

static struct error *scan_name(struct scanner *scanner, const char *what, struct token *ret)
{
	size_t length = strcspn(scanner->next, "/" SEPARATORS);
	if (scanner->next[length] != '/')
		length = length_before_modifiers(scanner->next, length);
	return take(scanner, length, what, ret);
}

/* In a list, a comma after a probe's term may also start the next event. */
static bool probe_continues(const char *text, bool bare_terms_possible)
{
	size_t length = text[0] == ',' ? strcspn(text + 1, "=:/" SEPARATORS) : 0;
	if (length == 0)
		return false;
	if (text[1 + length] == '=')
		return true;
	return bare_terms_possible && text[1 + strcspn(text + 1, ":/{}" SPACE)] == ':';
}

static struct error *scan_probe_terms(struct scanner *scanner, struct spelling *spelling,
				      struct buffer *stem)
{
	struct term_list *terms = &spelling->terms;
	do {
		const char *start = scanner->next;
		TRY(scan_term(scanner, ":", terms));
		const struct term *term = &terms->items[terms->count - 1];
		if (term->value.text && strcasecmp(term->key.text, "flags") == 0) {
			for (size_t i = 0; term->value.text[i]; i++)
				TRY(add_modifier(scanner->source, term->value.at + i,
						 &spelling->modifiers));
			terms->count--;
		} else {
			buffer_printf(stem, "%s%.*s", terms->count > 1 ? "," : "",
				      (int)(scanner->next - start), start);
		}
	} while (probe_continues(scanner->next, terms->count && terms->items[0].value.text) &&
		 scanner_accept(scanner, ','));
	if (terms->count == 0)
		return syntax_error(scanner->source, scanner->next, "the probe names no event");
	return NULL;
}

static struct error *scan_probe(struct scanner *scanner, const char *pmu, struct spelling *spelling)
{
	spelling->kind = SPELLING_PROBE;
	spelling->name = (struct token){ pmu, spelling->whole.at };
	spelling->has_terms = true;
	AUTO_BUFFER struct buffer stem = { 0 };
	TRY(scan_probe_terms(scanner, spelling, &stem));
	TRY(buffer_check(&stem));
	spelling->stem = arena_printf(scanner->storage, "%s/%s/", pmu, buffer_text(&stem));
	TRY_ALLOC(spelling->stem);
	if (!scanner_accept(scanner, ':') || at_one_of(scanner, SEPARATORS))
		return NULL;
	if (!isdigit((unsigned char)*scanner->next))
		return error_advise(
			syntax_error(scanner->source, scanner->next, "expected a period"),
			"modifiers go in a term, as in hardware:cycles,flags=up:1000000");
	struct term *period;
	TRY(new_term(scanner, &spelling->terms, &period));
	period->key = (struct token){ "period", scanner->next };
	return take_until(scanner, SEPARATORS, "a period", &period->value);
}

static struct error *scan_breakpoint(struct scanner *scanner, struct spelling *spelling)
{
	spelling->kind = SPELLING_BREAKPOINT;
	const char *end = scanner->next + strcspn(scanner->next, ":/" SEPARATORS);
	/* In a C++ name, two colons do not end it. */
	while (!isdigit((unsigned char)*scanner->next) && end[0] == ':' && end[1] == ':')
		end += 2 + strcspn(end + 2, ":/" SEPARATORS);
	TRY(take(scanner, end - scanner->next, "an address", &spelling->name));
	if (scanner->next[0] == '/' && isdigit((unsigned char)scanner->next[1])) {
		scanner->next++;
		TRY(take_until(scanner, ":/" SEPARATORS, "a length", &spelling->length));
	}
	size_t access_length = scanner->next[0] == ':' ? strspn(scanner->next + 1, "rwx") : 0;
	if (access_length) {
		scanner->next++;
		TRY(take(scanner, access_length, "an access", &spelling->detail));
	}
	return scan_tail(scanner, spelling);
}

static struct error *scan_uprobe(struct scanner *scanner, enum spelling_kind kind,
				 struct spelling *spelling)
{
	spelling->kind = kind;
	TRY(take_until(scanner, ":", "a file", &spelling->name));
	if (!scanner_accept(scanner, ':'))
		return syntax_error(scanner->source, scanner->next, "expected ':' and a function");
	TRY(scan_name(scanner, "a function", &spelling->detail));
	return scan_tail(scanner, spelling);
}

static struct error *scan_by_prefix(struct scanner *scanner, struct spelling *spelling)
{
	if (accept_prefix(scanner, "hardware:"))
		return scan_probe(scanner, "cpu", spelling);
	if (accept_prefix(scanner, "software:"))
		return scan_probe(scanner, "software", spelling);
	if (accept_prefix(scanner, "mem:"))
		return scan_breakpoint(scanner, spelling);
	if (accept_prefix(scanner, "uprobe:"))
		return scan_uprobe(scanner, SPELLING_UPROBE, spelling);
	if (accept_prefix(scanner, "uretprobe:"))
		return scan_uprobe(scanner, SPELLING_URETPROBE, spelling);
	accept_prefix(scanner, "tracepoint:");
	TRY(scan_name(scanner, "an event", &spelling->name));
	return scan_tail(scanner, spelling);
}

struct error *scan_spelling(struct scanner *scanner, struct spelling *ret)
{
	const char *start = scanner->next;
	*ret = (struct spelling){ .whole.at = start };
	TRY(scan_by_prefix(scanner, ret));
	ret->whole.text = arena_copy(scanner->storage, span_of(start, scanner->next - start));
	TRY_ALLOC(ret->whole.text);
	return NULL;
}
