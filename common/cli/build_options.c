#include "common/cli/build_options.h"

#include "common/base/error.h"
#include "config.h"

static const struct build_option {
	/* As in config.h, and for a library as in meson_options.txt. */
	const char *name;
	bool is_on;
	const char *purpose;
} build_options[] = {
	{ "bpf", HAVE_BPF, "wakers, and Python frames without stopping the program" },
	{ "curl", HAVE_CURL, "pushing to a store, and reading one" },
	{ "debuginfod", HAVE_DEBUGINFOD, "fetching debug files" },
	{ "heap_sampler", HAVE_HEAP_SAMPLER, "record --heap, on x86-64 and arm64" },
	{ "libdeflate", HAVE_LIBDEFLATE, "faster reading of compressed debug files" },
	{ "libipt", HAVE_LIBIPT, "decoding Intel PT" },
	{ "libpfm", HAVE_LIBPFM, "libpfm4's names of events" },
	{ "llvm_demangle", HAVE_LLVM_DEMANGLE, "the names that clang 18 writes for C++20" },
	{ "ncurses", HAVE_NCURSES, "the terminal browser and pmrec top" },
	{ "opencsd", HAVE_OPENCSD, "decoding CoreSight" },
	{ "traceevent", HAVE_TRACEEVENT, "the fields of tracepoints" },
	{ "zydis", HAVE_ZYDIS, "x86 types and sharing, and stacks through musl" },
};

void build_options_print(FILE *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(build_options); i++) {
		const struct build_option *option = &build_options[i];
		fprintf(out, "%14s: [ %-3s ]  %s\n", option->name, option->is_on ? "on" : "OFF",
			option->purpose);
	}
}

void build_options_print_lacking(FILE *out)
{
	const char *heading = "This build lacks:\n";
	for (size_t i = 0; i < ARRAY_SIZE(build_options); i++) {
		if (build_options[i].is_on)
			continue;
		fprintf(out, "%s  %-15s%s\n", heading, build_options[i].name,
			build_options[i].purpose);
		heading = "";
	}
}
