/*
 * Labels say whose samples these are: "service=api", "unit=nginx.service". A recording has the
 * labels that its user gave, and a thread those that the recorder found. A list of labels is a run
 * of KEY=VALUE texts, each ended by a NUL, in which a later one replaces an earlier of its key.
 */
#pragma once

#include "common/base/buffer.h"
#include "format/trace/trace.h"

/* Every sample has this label. Unless it is given, it is the recording's host. */
#define LABEL_HOST "host"
#define LABEL_KEY_LIMIT 63
#define LABEL_VALUE_LIMIT 4096

/* Gives a usage error unless the text is KEY=VALUE. */
MUST_CHECK struct error *label_check(const char *label);
/* Checks what the user typed, and appends it to a list. */
MUST_CHECK struct error *labels_put_typed(const string_vector *labels, struct buffer *out);

static inline struct span label_key(const char *label)
{
	return span_of(label, strcspn(label, "="));
}

/* The next well-formed label of a list, or NULL. */
const char *labels_next(struct cursor *list);

/* Where a sample's labels come from. An earlier member overrides the later ones. */
struct label_sources {
	struct span recording;
	struct span thread;
	/* May be NULL. */
	const char *host;
};

struct label_sources labels_of_recording(const struct trace *trace, uint32_t recording);
struct label_sources labels_of_thread(const struct trace *trace, uint32_t thread);

/* A label's value, or NULL. */
const char *labels_find(const struct label_sources *sources, struct span key);

/* Whether, for each key among the `wanted` labels, one of its wanted values is there. */
bool labels_match(const struct label_sources *sources, const string_vector *wanted);

/* Appends the labels that hold, each key once, as a list. */
void labels_flatten(const struct label_sources *sources, struct buffer *out);
