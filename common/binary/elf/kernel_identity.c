#include "common/binary/elf/kernel_identity.h"

#include "common/base/file.h"
#include "common/binary/elf/headers.h"

struct identity running_kernel_identity(void)
{
	AUTO_BUFFER struct buffer notes = { 0 };
	error_discard(file_read("/sys/kernel/notes", MIB, &notes));
	return notes_build_id(buffer_span(&notes));
}
