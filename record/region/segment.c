#include "record/region/segment.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/shm.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/base/text.h"

static struct error *explain_failure(size_t bytes, const char *purpose, bool exists)
{
	int errnum = errno;
	struct error *err =
		error_from_errno("cannot create System V shared memory for %s", purpose);
	struct short_text size = text_of_size(bytes);
	if (exists && errnum == ENOMEM)
		return error_advise(err, "it needs %s of address space: raise 'ulimit -v'",
				    size.text);
	if (errnum == EINVAL)
		return error_advise(err, "it needs %s: raise the sysctl kernel.shmmax", size.text);
	if (errnum == ENOSPC)
		return error_advise(err,
				    "raise the sysctl kernel.shmmni or kernel.shmall, or remove "
				    "segments that 'ipcs -m' shows");
	return err;
}

struct error *segment_create(size_t size, const char *purpose, struct segment_name *ret_name,
			     void **ret)
{
	int number = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
	void *memory = number < 0 ? (void *)-1 : shmat(number, NULL, 0);
	struct error *err = NULL;
	if (memory == (void *)-1)
		err = explain_failure(size, purpose, number >= 0);
	else
		*ret = memory;
	/* Linux lets others attach a removed segment, and frees it when its last user is gone. */
	if (number >= 0)
		shmctl(number, IPC_RMID, NULL);
	ret_name->cookie = hash_word(clock_now_ns(CLOCK_REALTIME) + getpid());
	snprintf(ret_name->text, sizeof(ret_name->text), "%d:%" PRIu64, number, ret_name->cookie);
	return err;
}
