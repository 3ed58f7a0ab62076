#include "common/binary/elf/kernel_identity.h"

#include "common/base/file.h"
#include "common/binary/elf/headers.h"

struct error *running_kernel_identity(struct identity *ret)
{
	AUTO_BUFFER struct buffer notes = { 0 };
	TRY(error_only_shortage(file_read("/sys/kernel/notes", MIB, &notes)));
	*ret = notes_build_id(buffer_span(&notes));
	return NULL;
}
