#include "record/python/mailbox.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define CIRCLE_SIZE (16 * MIB)
/* Left to the messages that are neither samples nor their frames. */
#define RESERVED_SIZE MIB
#define LARGEST_MESSAGE (256 * KIB)
/* The kind of an envelope that only leads on to the start of the circle. */
#define PADDING UINT32_MAX
#define USUAL_EXTENT (256 * KIB)
#define SMALLEST_PAGE (4 * KIB)

struct envelope {
	uint32_t kind;
	uint32_t size;
};

struct mailbox {
	/* Both run freely. The writer has written up to the one, and the reader is done up to the
	 * other. */
	_Atomic uint64_t head;
	_Atomic uint64_t tail;
	_Atomic uint64_t lost_samples;
	/* The reader's: where the message that it was last given ends. */
	uint64_t read;
	/*
	 * A message that starts near the circle's end runs on beyond it, and so stays in one piece.
	 */
	uint8_t circle[CIRCLE_SIZE + LARGEST_MESSAGE];
};

struct error *mailbox_create(struct mailbox **ret)
{
	void *memory = mmap(NULL, sizeof(**ret), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			    -1, 0);
	if (memory == MAP_FAILED)
		return error_from_errno("cannot map memory for Python frames");
	*ret = memory;
	return NULL;
}

void mailbox_destroy(struct mailbox *mailbox)
{
	if (mailbox)
		munmap(mailbox, sizeof(*mailbox));
}

static size_t room_for(struct envelope envelope)
{
	return sizeof(envelope) + align_up(envelope.size, sizeof(uint64_t));
}

bool mailbox_send(struct mailbox *mailbox, enum message_kind kind, const struct span *parts,
		  size_t count)
{
	struct envelope envelope = { kind, 0 };
	for (size_t i = 0; i < count; i++)
		envelope.size += parts[i].size;
	uint64_t head = atomic_load(&mailbox->head), end = head + room_for(envelope);
	size_t reserved = kind == MESSAGE_SAMPLE || kind == MESSAGE_PYTHON ? RESERVED_SIZE : 0;
	if (room_for(envelope) > LARGEST_MESSAGE ||
	    end - atomic_load(&mailbox->tail) > CIRCLE_SIZE - reserved) {
		atomic_fetch_add(&mailbox->lost_samples, kind == MESSAGE_SAMPLE);
		return false;
	}
	uint8_t *out = mempcpy(mailbox->circle + head % CIRCLE_SIZE, &envelope, sizeof(envelope));
	for (size_t i = 0; i < count; i++)
		out = parts[i].size ? mempcpy(out, parts[i].data, parts[i].size) : out;
	atomic_store(&mailbox->head, end);
	return true;
}

void mailbox_prepare(const struct mailbox *mailbox)
{
	uint64_t head = atomic_load(&mailbox->head);
	for (size_t ahead = 0; head < CIRCLE_SIZE && ahead < LARGEST_MESSAGE;
	     ahead += SMALLEST_PAGE)
		(void)*(const volatile uint8_t *)&mailbox->circle[head + ahead];
}

bool mailbox_receive(struct mailbox *mailbox, enum message_kind *kind, struct span *ret)
{
	atomic_store(&mailbox->tail, mailbox->read);
	if (mailbox->read == atomic_load(&mailbox->head))
		return false;
	const uint8_t *start = mailbox->circle + mailbox->read % CIRCLE_SIZE;
	struct envelope envelope;
	memcpy(&envelope, start, sizeof(envelope));
	mailbox->read += room_for(envelope);
	*kind = envelope.kind;
	*ret = span_of(start + sizeof(envelope), envelope.size);
	return true;
}

uint64_t mailbox_take_lost(struct mailbox *mailbox)
{
	return atomic_exchange(&mailbox->lost_samples, 0);
}
