/* Takes the place of pfm.c in a build without libpfm4. */
#include <errno.h>

#include "record/names/pfm.h"

struct error *pfm_create(struct pfm **ret)
{
	*ret = NULL;
	return NULL;
}

void pfm_destroy(UNUSED struct pfm *pfm)
{
}

struct error *pfm_encode(UNUSED struct pfm *pfm, UNUSED const char *name,
			 UNUSED struct pfm_encoding *ret)
{
	return error_with_code(ENOENT, "pmrec was built without libpfm4");
}

struct error *pfm_for_each(UNUSED struct pfm *pfm, UNUSED pfm_visitor *visit, UNUSED void *context)
{
	return NULL;
}
