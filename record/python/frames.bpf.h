/* What frames.bpf.c and its loader share, besides common/runtimes/python_*.h. */
#pragma once

#include <stdint.h>

/*
 * Tells the programs that processes run apart, by where their code and stack begin. A fork keeps
 * these and an exec changes them, so that a forked interpreter is known from its first sample on.
 */
struct program_key {
	uint64_t start_code;
	uint64_t end_code;
	uint64_t start_stack;
};

struct frames_settings {
	/* As proc_pid_namespace() gives it. */
	uint64_t pid_namespace;
};
