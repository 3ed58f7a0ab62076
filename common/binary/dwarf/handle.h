/* libdw's view of an image. A handle fills caches as it reads, so each thread needs its own. */
#pragma once

#include <elfutils/libdw.h>
#include <errno.h>

#include "common/binary/elf/image.h"

/* A zeroed handle is closed. */
struct dwarf_handle {
	Elf *elf;
	Dwarf *dwarf;
};

/* False if the image holds no DWARF that libdw accepts, or if errno tells of a shortage. */
static inline bool dwarf_handle_init(struct dwarf_handle *handle, const struct image *image)
{
	errno = 0;
	handle->elf = image_open(image);
	handle->dwarf = handle->elf ? dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL) : NULL;
	return handle->dwarf;
}

static inline void dwarf_handle_deinit(struct dwarf_handle *handle)
{
	dwarf_end(handle->dwarf);
	elf_end(handle->elf);
	*handle = (struct dwarf_handle){ 0 };
}

/* An entry's own attribute, or else NULL or 0. */
static inline const char *entry_text(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

static inline uint64_t entry_number(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

/* These two are for when libdw has failed. This one gives NULL if the input is to blame. */
static inline MUST_CHECK struct error *dwarf_shortage(void)
{
	return error_if_errno_is_shortage("debug information");
}

static inline struct error *damaged_unit(void)
{
	return dwarf_shortage() ?: error_new("a unit is damaged: %s", dwarf_errmsg(-1));
}
