/* The processor architectures that pmrec tells apart, whichever one it runs on. */
#pragma once

#include "common/base/base.h"

/* Traces store these numbers. */
enum arch {
	ARCH_UNKNOWN,
	ARCH_X86_64,
	ARCH_X86_32,
	ARCH_ARM64,
	ARCH_ARM32,
};

#if defined(__x86_64__)
#define ARCH_HOST ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH_HOST ARCH_ARM64
#else
#define ARCH_HOST ARCH_UNKNOWN
#endif

static inline bool host_is(enum arch arch)
{
	return arch == ARCH_HOST;
}

/* From the name that `uname -m` prints. */
static inline enum arch arch_from_name(const char *name)
{
	if (strcmp(name, "x86_64") == 0)
		return ARCH_X86_64;
	if (strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0)
		return ARCH_ARM64;
	if (strncmp(name, "arm", 3) == 0)
		return ARCH_ARM32;
	if (strlen(name) == 4 && name[0] == 'i' && strcmp(name + 2, "86") == 0)
		return ARCH_X86_32;
	return ARCH_UNKNOWN;
}
