/*
 * The source of `record --heap`. It has the command preload the sampler (sampler/sampler.h), and
 * takes what that writes into the channel (channel.h) to the pipeline (blocks.h).
 */
#pragma once

#include "record/heap/blocks.h"
#include "record/heap/channel.h"

#define HEAP_DEFAULT_INTERVAL (512 * KIB)
/* The channel should be read this often. */
#define HEAP_ROUND_MS 20

struct heap_options {
	/* The mean number of bytes between two samples. */
	uint64_t interval;
	bool wants_python_frames;
	bool paused;
	/* The command's children are recorded too. */
	bool inherit;
};

/* A zeroed source has no channel, and every function below accepts it. */
struct heap_source {
	struct heap_options options;
	struct heap_channel *channel;
	/* No other recording has the same. */
	uint64_t cookie;
	/* The command's process has pmrec's memory until its exec, and that counts as its size. */
	uint64_t inherited_bytes;
	/* What to add to the command's environment. */
	string_vector environment;
	struct arena storage;

	/* How far each lane has been read. The channel's own copy is not trusted. */
	uint64_t tails[HEAP_LANES];
	struct heap_blocks blocks;
	atomic_bool was_paused;
	atomic_bool has_stopped;
};

/* Call it before the command is forked. */
MUST_CHECK struct error *heap_source_init(struct heap_source *source,
					  const struct heap_options *options);
void heap_source_deinit(struct heap_source *source);

/* The pipeline's options must then have had heap_blocks_follow(), with `source->blocks`. */
MUST_CHECK struct error *heap_source_define_events(struct heap_source *source,
						   struct ingest *ingest);

/* Any thread may call these two. Frees are recorded even in a pause. */
void heap_source_pause(struct heap_source *source, bool paused);
/* The same as a pause, at the end of the recording, where nothing is missed for it. */
void heap_source_stop(struct heap_source *source);

/* Pushes all that the channel holds. Call it before advancing. */
MUST_CHECK struct error *heap_source_push(struct heap_source *source, uint64_t clock_offset_ns);

/*
 * Brings `blocks.blind_spots` up to this time. `largest_process` is the most memory that one of the
 * command's processes has had, if the command has ended, and else 0.
 */
MUST_CHECK struct error *heap_source_audit(struct heap_source *source, uint64_t time_ns,
					   uint64_t largest_process);
