#include "common/binary/demangle/llvm.h"

#include "config.h"

#if HAVE_LLVM_DEMANGLE
#include <setjmp.h>

#include "common/base/arena.h"
#include "common/binary/demangle/name_limits.h"

/* Room for the parsed name, and for an output that doubles until it passes the limit. */
#define MEMORY_LIMIT (8 * MAX_DEMANGLED_LENGTH)

/* A std::string_view, as libstdc++ lays it out. */
struct string_view {
	size_t size;
	const char *data;
};

/* llvm::itaniumDemangle() */
char *itanium_demangle(struct string_view name, bool parse_parameters) __asm__(
	"_ZN4llvm15itaniumDemangleESt17basic_string_viewIcSt11char_traitsIcEEb");

/*
 * The library has no limit on its output, and ends the process when memory runs out. So the build
 * points its allocations at the functions below, which jump out of it instead.
 */
struct attempt {
	struct arena memory;
	bool out_of_memory;
	jmp_buf give_up;
};

/* Allocation functions take no context. This is set only for the length of one call. */
static _Thread_local struct attempt *current_attempt;

void *llvm_demangle_malloc(size_t size);
void *llvm_demangle_realloc(void *old, size_t size);
void llvm_demangle_free(void *block);

/* Each block is aligned as by malloc(), and has its size in the word before it. */
void *llvm_demangle_malloc(size_t size)
{
	struct attempt *attempt = current_attempt;
	const size_t alignment = _Alignof(max_align_t);
	bool allowed = size < MEMORY_LIMIT && attempt->memory.size < MEMORY_LIMIT;
	char *room = allowed ? arena_alloc(&attempt->memory, size + alignment) : NULL;
	if (!room) {
		attempt->out_of_memory = allowed;
		longjmp(attempt->give_up, 1); // NOLINT(cert-err52-cpp): the only way to stop it
	}
	size_t *block = (size_t *)align_up((uintptr_t)room + sizeof(size_t), alignment);
	block[-1] = size;
	return block;
}

void *llvm_demangle_realloc(void *old, size_t size)
{
	void *block = llvm_demangle_malloc(size);
	return old ? memcpy(block, old, MIN(size, ((size_t *)old)[-1])) : block;
}

void llvm_demangle_free(UNUSED void *block)
{
}

static const char *demangle_within(struct attempt *attempt, const char *name, bool with_parameters)
{
	if (setjmp(attempt->give_up)) // NOLINT(cert-err52-cpp)
		return NULL;
	struct string_view view = { strlen(name), name };
	const char *bare = itanium_demangle(view, false);
	const char *whole = bare && with_parameters ? itanium_demangle(view, true) : bare;
	/* A template's return type stands in front, and libiberty's names leave it out. */
	return whole ? strstr(whole, bare) ?: whole : NULL;
}

bool llvm_demangle(const char *name, bool with_parameters, struct buffer *out)
{
	struct attempt attempt = { 0 };
	current_attempt = &attempt;
	const char *text = demangle_within(&attempt, name, with_parameters);
	current_attempt = NULL;
	buffer_put_text(out, text ?: "");
	out->failed |= attempt.out_of_memory;
	arena_deinit(&attempt.memory);
	return text != NULL;
}
#else
bool llvm_demangle(UNUSED const char *name, UNUSED bool with_parameters, UNUSED struct buffer *out)
{
	return false;
}
#endif
