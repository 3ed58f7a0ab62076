#include "record/heap/blind_spots.h"

#include <stdarg.h>

#include "common/base/text.h"
#include "common/binary/elf/section.h"
#include "common/binary/elf/symbol_list.h"
#include "common/runtimes/heap_records.h"
#include "format/trace/heap_events.h"

/* More programs than this are not named. */
#define MOST_WARNINGS 12

void blind_spots_deinit(struct blind_spots *spots)
{
	intern_table_deinit(&spots->warnings);
	intern_table_deinit(&spots->programs);
	vector_deinit(&spots->findings);
}

static enum blind_spot judge_headers(const struct binary *program)
{
	if (binary_section(program, ".go.buildinfo") || binary_section(program, ".gopclntab"))
		return BLIND_GO;
	if (!program->is_64_bit)
		return BLIND_32_BIT;
	bool has_sections =
		binary_section(program, ".text") && binary_section(program, ".shstrtab");
	return has_sections && !binary_section(program, ".interp") ? BLIND_STATIC : BLIND_NOWHERE;
}

/* These leave malloc to libc, as they do in a Rust program that names another global allocator. */
static struct error *find_allocator(const struct binary *program, enum blind_spot *ret)
{
	static const char *const names[] = { "_rjem_malloc", "_rjem_mallocx",	  "je_malloc",
					     "mi_malloc",    "mi_malloc_aligned", "tc_malloc",
					     "rpmalloc",     "sn_rust_alloc" };
	const struct section *table = binary_section(program, ".symtab");
	/* Python has mimalloc built in, whether it uses that or not. */
	if (!table || binary_section(program, ".PyRuntime"))
		return NULL;
	AUTO_ARENA struct arena scratch = { 0 };
	struct span strings;
	TRY(symbol_strings_load(program, table, &scratch, &strings));
	Elf64_Sym found[ARRAY_SIZE(names)] = { 0 };
	TRY(symbol_table_find(program, table, strings, names, ARRAY_SIZE(names), found));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (found[i].st_shndx != SHN_UNDEF)
			*ret = BLIND_OWN_MALLOC;
	}
	return NULL;
}

struct error *blind_spots_examine(struct blind_spots *spots, const struct binary *program,
				  enum blind_spot *ret)
{
	*ret = judge_headers(program);
	if (*ret || program->identity.kind == IDENTITY_NONE)
		return NULL;
	uint32_t id;
	TRY_ALLOC(intern(&spots->programs, span_of(&program->identity, sizeof(program->identity)),
			 &id));
	if (id == spots->findings.count) {
		TRY_OPTIONAL(find_allocator(program, ret));
		TRY_ALLOC(vector_push(&spots->findings, *ret));
	}
	*ret = spots->findings.items[id];
	return NULL;
}

bool is_garbage_collected_runtime(const char *path)
{
	static const char *const libraries[] = { "libjvm.so", "libnode.so", "libcoreclr.so",
						 "libgc.so" };
	const char *name = text_base_name(path);
	return text_starts_with_any(name, libraries, ARRAY_SIZE(libraries)) ||
	       strcmp(name, "node") == 0;
}

struct error *blind_spots_warn(struct blind_spots *spots, const char *format, ...)
{
	AUTO_ARENA struct arena storage = { 0 };
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&storage, format, arguments);
	va_end(arguments);
	uint32_t id;
	TRY_ALLOC(text && intern(&spots->warnings, span_of_string(text), &id));
	return NULL;
}

struct error *blind_spots_add(struct blind_spots *spots, enum blind_spot spot,
			      const char *program_name)
{
	static const struct {
		const char *what, *why;
	} texts[] = {
		[BLIND_STATIC] = { "the allocations", "it is linked statically, so no library can "
						      "be preloaded\nlink it dynamically" },
		[BLIND_32_BIT] = { "the allocations", "it is a 32-bit program" },
		[BLIND_PRIVILEGED] = { "the allocations",
				       "it is setuid or setgid, has capabilities, or cannot be "
				       "read\nrecord as its owner, or record a plain copy of it" },
		[BLIND_NOT_PRELOADED] = { "the allocations",
					  "the sampler did not start in it\n"
					  "it must keep LD_PRELOAD and PMREC_HEAP, and run as the "
					  "same user in the same container as pmrec" },
		[BLIND_GO] = { "the Go heap", "Go does not use malloc\n"
					      "its package runtime/pprof writes heap profiles" },
		[BLIND_GARBAGE_COLLECTOR] = { "the garbage-collected objects",
					      "only its native code uses malloc" },
		[BLIND_OWN_MALLOC] = { "the allocations",
				       "it has a malloc of its own built in\n"
				       "link its allocator as a shared library" },
		[BLIND_EXTENSIONS] = { "some allocations and frees",
				       "it also calls functions that only its allocator has, such "
				       "as mallocx or mi_malloc, so leaks may be false" },
		[BLIND_PYMALLOC] = { "the objects of up to 512 bytes",
				     "Python keeps them in arenas of its own\n"
				     "to see them, set PYTHONMALLOC=malloc" },
	};
	if (spot == BLIND_NOWHERE)
		return NULL;
	AUTO_FREE char *text = NULL;
	TRY_ALLOC(asprintf(&text, HEAP_GAP_NOTICE " %s of %s: %s", texts[spot].what, program_name,
			   texts[spot].why) >= 0);
	uint32_t id;
	if (spots->warnings.keys.count >= MOST_WARNINGS &&
	    !intern_find(&spots->warnings, span_of_string(text), &id))
		return blind_spots_warn(spots, HEAP_GAP_NOTICE " further programs");
	return blind_spots_warn(spots, "%s", text);
}

struct error *blind_spots_add_bypasses(struct blind_spots *spots, uint64_t bypasses,
				       const char *program_name)
{
	if (bypasses & HEAP_BYPASS_OWN_MALLOC)
		return blind_spots_add(spots, BLIND_OWN_MALLOC, program_name);
	if (bypasses & HEAP_BYPASS_EXTENSIONS)
		TRY(blind_spots_add(spots, BLIND_EXTENSIONS, program_name));
	return bypasses & HEAP_BYPASS_PYMALLOC
		       ? blind_spots_add(spots, BLIND_PYMALLOC, program_name)
		       : NULL;
}
