#include "record/region/attachment.h"

#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "common/base/text.h"
#include "record/region/self_counters.h"

static bool read_address(uint64_t *ret_segment, uint64_t *ret_cookie)
{
	const char *address = secure_getenv(CHANNEL_VARIABLE);
	if (!address)
		return false;
	char copy[64], *cookie = copy;
	snprintf(copy, sizeof(copy), "%s", address);
	const char *segment = strsep(&cookie, ":");
	return cookie && text_to_u64(segment, ret_segment) && *ret_segment <= INT32_MAX &&
	       text_to_u64(cookie, ret_cookie);
}

static struct error *read_events(struct attachment *attachment)
{
	const struct region_channel *channel = attachment->channel;
	AUTO_FREE char *events = strndup(channel->events, sizeof(channel->events));
	TRY_ALLOC(events);
	if (*events)
		TRY(event_list_parse_core(&attachment->list, events));
	TRY(self_counters_prepare(&attachment->list));
	/* pmrec labels the counts, so they must not turn into user-mode ones behind its back. */
	vector_for_each(event, &attachment->list.events)
		(*event)->has_privilege_modifier = true;
	return NULL;
}

static bool read_settings(struct attachment *attachment, size_t size)
{
	struct region_channel *channel = attachment->channel;
	if (channel->greeting.version == CHANNEL_VERSION && size >= CHANNEL_SIZE &&
	    !error_discard(read_events(attachment))) {
		attachment->mode = channel->mode;
		return true;
	}
	channel->greeting.refused_by_version = CHANNEL_VERSION;
	return false;
}

bool attachment_init(struct attachment *attachment)
{
	*attachment = (struct attachment){ 0 };
	uint64_t segment, cookie;
	if (!read_address(&segment, &cookie))
		return false;
	struct region_channel *channel = shmat((int)segment, NULL, 0);
	if (channel == (void *)-1)
		return false;
	attachment->channel = channel;
	struct shmid_ds status;
	if (shmctl((int)segment, IPC_STAT, &status) == 0 && channel->greeting.cookie == cookie &&
	    read_settings(attachment, status.shm_segsz))
		return true;
	event_list_deinit(&attachment->list);
	shmdt(take_ptr(&attachment->channel));
	return false;
}

struct channel_slot *attachment_take_slot(const struct attachment *attachment, const char *name,
					  size_t *ret_index)
{
	size_t event_count = attachment->list.events.count;
	uint64_t index = attachment->channel->slots_taken++;
	if (index >= channel_slot_limit(event_count))
		return NULL;
	struct channel_slot *slot = channel_slot_at(attachment->channel, event_count, index);
	/* This takes the page faults now, before the region is measured. */
	memset(slot->totals, 0, event_count * sizeof(*slot->totals));
	slot->pid = getpid();
	slot->tid = syscall(SYS_gettid);
	prctl(PR_GET_NAME, slot->comm);
	size_t length = strnlen(name, CHANNEL_NAME_SIZE - 1);
	memcpy(slot->name, name, length);
	slot->name_was_cut = name[length] != 0;
	atomic_store_explicit(&slot->ready, 1, memory_order_release);
	*ret_index = index;
	return slot;
}
