#include "common/binary/demangle/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "common/base/text.h"
#include "common/binary/demangle/d_names.h"
#include "common/binary/demangle/llvm.h"
#include "common/binary/demangle/name_limits.h"
#include "common/binary/demangle/ocaml_names.h"
#include "common/binary/elf/shared_code.h"

/* Rust's older mangling ends with 17h, the hash's digits, and E. */
#define RUST_HASH_PREFIX "17h"
#define RUST_HASH_DIGITS 16
/* ThinLTO adds this and another hash to a local function that it exports. */
#define LLVM_HASH_PREFIX ".llvm."

/* What follows the name of a function whose code is another's too: "left (shared with right)". */
#define SHARED_WITH " (shared with "

struct output {
	struct buffer text;
	jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
	struct output *output = context;
	if (output->text.size > MAX_DEMANGLED_LENGTH)
		longjmp(output->too_long, 1); // NOLINT(cert-err52-cpp): the only way to stop it
	buffer_put(&output->text, text, size);
}

static bool demangle_into(struct output *output, const char *name, bool is_full)
{
	if (name[1] == 'D')
		return d_demangle(name, is_full, &output->text);
	if (setjmp(output->too_long)) // NOLINT(cert-err52-cpp)
		return false;
	/* Rust's older mangling is valid C++ too, so it goes first. */
	if (rust_demangle_callback(name, 0, append, output))
		return true;
	if (strlen(name) > MAX_MANGLED_LENGTH)
		return false;
	buffer_clear(&output->text);
	/*
	 * By default libiberty refuses names over 1,024 characters, which templates often exceed.
	 */
	int options =
		DMGL_NO_RECURSE_LIMIT | (is_full ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : 0);
	if (cplus_demangle_v3_callback(name, options, append, output))
		return true;
	buffer_clear(&output->text);
	return llvm_demangle(name, is_full, &output->text);
}

static const char *find_rust_hash(const char *name)
{
	for (const char *hash = name; (hash = strstr(hash, RUST_HASH_PREFIX)); hash++) {
		const char *digits = hash + strlen(RUST_HASH_PREFIX);
		if (strspn(digits, "0123456789abcdef") == RUST_HASH_DIGITS &&
		    digits[RUST_HASH_DIGITS] == 'E')
			return hash;
	}
	return NULL;
}

bool name_is_rust(const char *name)
{
	return (text_starts_with(name, "_R") && name[2] && strchr("CINMXY", name[2])) ||
	       (text_starts_with(name, "_ZN") && find_rust_hash(name));
}

static void append_suffix(struct buffer *out, const char *suffix, bool is_rust)
{
	const char *hash = is_rust ? strstr(suffix, LLVM_HASH_PREFIX) : NULL;
	if (hash) {
		buffer_put(out, suffix, hash - suffix);
		suffix = hash + strlen(LLVM_HASH_PREFIX);
		suffix += strcspn(suffix, ".@");
	}
	buffer_put_text(out, suffix);
}

static const char *demangle_one(struct arena *storage, const char *name, bool is_full)
{
	struct output output = { 0 };
	bool is_mangled = false;
	if (ocaml_is_mangled(name)) {
		ocaml_demangle(name, is_full, &output.text);
		is_mangled = true;
	} else if (name[0] == '_' && name[1] && strchr("ZRD", name[1])) {
		/*
		 * Rust's older mangling has dots before its hash. Otherwise a dot starts a suffix.
		 */
		const char *suffix = find_rust_hash(name) ?: name;
		suffix += strcspn(suffix, ".@");
		AUTO_FREE char *mangled = strndup(name, suffix - name);
		if (!mangled)
			return NULL;
		is_mangled = demangle_into(&output, mangled, is_full);
		append_suffix(&output.text, suffix, name_is_rust(name));
	}
	const char *result = is_mangled ? arena_copy(storage, buffer_span(&output.text)) : name;
	result = output.text.failed ? NULL : result;
	buffer_deinit(&output.text);
	return result;
}

const char *demangle(struct arena *storage, const char *name, enum demangle_style style)
{
	bool is_full = style == DEMANGLE_FULL;
	struct shared_name shared;
	if (!shared_name_parse(name, &shared))
		return demangle_one(storage, name, is_full);

	const char *first = arena_copy(storage, shared.first);
	const char *second = arena_copy(storage, shared.second);
	first = first ? demangle_one(storage, first, is_full) : NULL;
	second = second ? demangle_one(storage, second, is_full) : NULL;
	if (!first || !second)
		return NULL;
	/* Overloads are one name in the short style. */
	if (!*shared.more && strcmp(first, second) == 0)
		return first;
	if (!*shared.more)
		return arena_printf(storage, "%s" SHARED_WITH "%s)", first, second);
	return arena_printf(storage, "%s" SHARED_WITH "%s and %s more)", first, second,
			    shared.more);
}

bool shared_code_mentions(const char *demangled, const char *name)
{
	const char *mark = strstr(demangled, SHARED_WITH);
	if (!mark)
		return false;
	const char *second = mark + strlen(SHARED_WITH);
	size_t length = strlen(name);
	return (text_starts_with(demangled, name) && demangled + length == mark) ||
	       (text_starts_with(second, name) && second[length] && strchr(" )", second[length]));
}
