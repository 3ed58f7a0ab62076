/*
 * Event names from libpfm4, which is loaded only when a name is found nowhere else. Its headers
 * define their own perf_event_attr, so this one passes plain numbers.
 */
#pragma once

#include "common/base/error.h"

struct pfm_encoding {
	uint32_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	bool exclude_user;
	bool exclude_kernel;
};

struct pfm;

/* Gives NULL if pmrec was built without the library, or it is not installed. One at a time. */
MUST_CHECK struct error *pfm_create(struct pfm **ret);
void pfm_destroy(struct pfm *pfm);
DEFINE_AUTO_DESTROY(pfm)

/* The error has the code ENOENT if the library does not know the event at all. */
MUST_CHECK struct error *pfm_encode(struct pfm *pfm, const char *name, struct pfm_encoding *ret);

typedef struct error *pfm_visitor(void *context, const char *name, const char *description);

/* Visits the events of this CPU's cores, each unit mask as EVENT.MASK. The name does not last. */
MUST_CHECK struct error *pfm_for_each(struct pfm *pfm, pfm_visitor *visit, void *context);
