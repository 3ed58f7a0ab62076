#include "common/binary/elf/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "common/base/buffer.h"
#include "common/base/text.h"

/*
 * libiberty keeps its working memory on the stack, about 80 bytes for each character, and by
 * default refuses names over 1,024 characters, which templates often exceed.
 */
#define MAX_CXX_LENGTH (8 * KIB)
/* Back references let a short name stand for gigabytes. */
#define MAX_DEMANGLED_LENGTH (256 * KIB)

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

static bool demangle_into(struct output *output, const char *name, enum demangle_style style)
{
	if (setjmp(output->too_long)) // NOLINT(cert-err52-cpp)
		return false;
	/* Rust's older mangling is valid C++ too, so it goes first. */
	if (rust_demangle_callback(name, style == DEMANGLE_FULL ? DMGL_VERBOSE : 0, append, output))
		return true;
	buffer_clear(&output->text);
	int options = style == DEMANGLE_FULL ? DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP : 0;
	return strlen(name) <= MAX_CXX_LENGTH &&
	       cplus_demangle_v3_callback(name, options | DMGL_NO_RECURSE_LIMIT, append, output);
}

/* Rust's older mangling has dots inside the name, which ends with a hash: 17h, 16 digits, E. */
static size_t mangled_length(const char *name)
{
	size_t start = 0;
	for (const char *hash = name; (hash = strstr(hash, "17h")); hash++) {
		if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
			start = hash - name;
	}
	return start + strcspn(name + start, ".@");
}

const char *demangle(struct arena *storage, const char *name, enum demangle_style style)
{
	if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R"))
		return name;
	size_t length = mangled_length(name);
	AUTO_FREE char *mangled = strndup(name, length);
	if (!mangled)
		return NULL;

	struct output output = { 0 };
	const char *result = name;
	if (demangle_into(&output, mangled, style)) {
		buffer_put_text(&output.text, name + length);
		result = output.text.failed ? NULL : arena_copy(storage, buffer_span(&output.text));
	}
	buffer_deinit(&output.text);
	return result;
}
