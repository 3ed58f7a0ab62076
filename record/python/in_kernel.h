/*
 * Reads Python frames with BPF: hangs frames.bpf.c on the sampling events, tells it of
 * interpreters, and passes on what it has read. No thread is stopped, and any event will do.
 *
 * Loading that program takes tens of milliseconds, which a recording without Python should not pay.
 * So it can be put off until the first interpreter turns up.
 */
#pragma once

#include "format/ingest/ingest.h"
#include "record/bpf/module.h"
#include "record/python/program.h"
#include "record/target/event_set.h"

/* A zeroed one is not in use. */
struct in_kernel {
	const struct event_list *events;
	/* forward.bpf.c, and frames.bpf.c or NULL. */
	struct bpf_module *forwarder;
	struct bpf_module *reader;
};

/* The error says why BPF cannot be used. */
MUST_CHECK struct error *in_kernel_init(struct in_kernel *bpf, const struct event_list *events,
					bool expects_python);
void in_kernel_deinit(struct in_kernel *bpf);

/* Does nothing if the reader has been loaded. */
MUST_CHECK struct error *in_kernel_load_reader(struct in_kernel *bpf);

/* Call it before the events are inherited. */
MUST_CHECK struct error *in_kernel_attach(const struct in_kernel *bpf,
					  const struct event_set *events);
/* The program for sampling events, or -1. */
int in_kernel_sample_program_fd(const struct in_kernel *bpf);

/* Both do nothing without the reader. The second pushes the records written since the last call. */
MUST_CHECK struct error *in_kernel_add_program(const struct in_kernel *bpf,
					       const struct python_program *program);
MUST_CHECK struct error *in_kernel_push(struct in_kernel *bpf, struct ingest *ingest);
