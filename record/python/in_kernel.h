/*
 * Reads Python frames with BPF: loads frames.bpf.c, hangs it on the sampling events, tells it of
 * interpreters, and passes on what it has read. No thread is stopped, and any event will do.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/bpf/module.h"
#include "record/python/program.h"
#include "record/target/event_set.h"

/* Loads the programs that these events need. The error says why BPF cannot be used. */
MUST_CHECK struct error *in_kernel_load(const struct event_list *events, struct bpf_module **ret);

/* Call it before the events are inherited: a thread keeps the program that it was created with. */
MUST_CHECK struct error *in_kernel_attach(const struct bpf_module *module,
					  const struct event_set *events);

int in_kernel_sample_program_fd(const struct bpf_module *module);

MUST_CHECK struct error *in_kernel_add_program(const struct bpf_module *module,
					       const struct python_program *program);

/* Pushes the records that have been written since the last call. */
MUST_CHECK struct error *in_kernel_push(struct bpf_module *module, struct ingest *ingest);
