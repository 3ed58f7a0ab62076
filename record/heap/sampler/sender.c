#include "record/heap/sampler/sender.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/shm.h>
#include <time.h>

/* How long a thread waits for room. One who asks for every call would rather wait than lose any. */
#define PATIENCE_NS (250 * NS_PER_MS)
#define PATIENCE_FOR_EVERY_CALL_NS (3 * NS_PER_SECOND)
#define NAP_NS NS_PER_MS
/* The first process of a namespace has this id, which a child of the recorder never has. */
#define FIRST_PID 1

/*
 * The process has been forked into a PID namespace in which its id means nothing to the recorder.
 */
static atomic_bool is_foreign;

static uint64_t read_number(const char **text)
{
	uint64_t number = 0;
	for (; **text >= '0' && **text <= '9'; ++*text)
		number = number * 10 + (uint64_t)(**text - '0');
	*text += **text == ':';
	return number;
}

static bool is_in_other_namespace(const struct heap_channel *channel)
{
	static const char *const links[HEAP_NAMESPACE_KINDS] = { HEAP_NAMESPACE_LINKS };
	for (size_t i = 0; i < HEAP_NAMESPACE_KINDS; i++) {
		char own[HEAP_NAMESPACE_SIZE] = { 0 };
		SYSTEM_CALL(readlinkat, AT_FDCWD, (long)links[i], (long)own, sizeof(own) - 1);
		if (*own && *channel->namespaces[i] && !texts_equal(own, channel->namespaces[i]))
			return true;
	}
	return false;
}

struct heap_channel *sender_attach(void)
{
	const char *address = system_variable(HEAP_CHANNEL_VARIABLE);
	if (!address)
		return NULL;
	uint64_t segment = read_number(&address), cookie = read_number(&address);
	struct shmid_ds status = { 0 };
	if (SYSTEM_CALL(shmctl, segment, IPC_STAT, (long)&status) < 0 ||
	    status.shm_segsz != sizeof(struct heap_channel))
		return NULL;
	long addr = SYSTEM_CALL(shmat, segment);
	if (addr < 0)
		return NULL;
	struct heap_channel *channel = (struct heap_channel *)addr;
	if (channel->cookie == cookie && channel->state != HEAP_CHANNEL_CLOSED &&
	    !is_in_other_namespace(channel))
		return channel;
	SYSTEM_CALL(shmdt, addr);
	return NULL;
}

void sender_note_fork(void)
{
	if (SYSTEM_CALL(getpid, 0) == FIRST_PID)
		is_foreign = true;
}

/* The bytes at the end of the ring that a record of this size would have to leave unused. */
static size_t padding_for(uint64_t head, size_t size)
{
	size_t until_end = HEAP_LANE_SIZE - head % HEAP_LANE_SIZE;
	return size > until_end ? until_end : 0;
}

static bool has_room(const struct heap_lane *lane, size_t room)
{
	uint64_t head = lane->head;
	return head + padding_for(head, room) + room - lane->tail <= HEAP_LANE_SIZE;
}

static bool borrow_lane(struct sender *sender, size_t room)
{
	sender->full_lanes = 0;
	for (sender->lane = 0; sender->lane < HEAP_LANES; sender->lane++) {
		struct heap_lane *lane = &sender->channel->lanes[sender->lane];
		uint32_t nobody = 0;
		if (!has_room(lane, room)) {
			sender->full_lanes++;
		} else if (atomic_compare_exchange_strong(&lane->writer_tid, &nobody,
							  sender->header.tid)) {
			if (has_room(lane, room))
				return true;
			sender_end(sender);
		}
	}
	return false;
}

static bool wait_for_lane(struct sender *sender, size_t room)
{
	struct heap_channel *channel = sender->channel;
	uint64_t patience_ns = channel->interval == 1 ? PATIENCE_FOR_EVERY_CALL_NS : PATIENCE_NS;
	/*
	 * Naps are counted and not timed, in case the program and the recorder are both suspended.
	 */
	for (uint64_t naps = 0; !channel->is_stalled && channel->state != HEAP_CHANNEL_CLOSED;
	     naps++) {
		if (SYSTEM_CALL(kill, channel->recorder_pid, 0) == -ESRCH)
			channel->state = HEAP_CHANNEL_CLOSED;
		SYSTEM_CALL(nanosleep, (long)&(struct timespec){ .tv_nsec = NAP_NS });
		if (borrow_lane(sender, room))
			return true;
		if (naps * NAP_NS >= patience_ns)
			channel->is_stalled = true;
	}
	return false;
}

bool sender_begin(struct sender *sender, struct heap_channel *channel, size_t room,
		  _Atomic uint64_t *lost)
{
	if (channel->state == HEAP_CHANNEL_CLOSED)
		return false;
	*sender = (struct sender){ .channel = channel,
				   .header.pid = SYSTEM_CALL(getpid, 0),
				   .header.tid = SYSTEM_CALL(gettid, 0) };
	if (is_foreign || sender->header.pid == FIRST_PID) {
		channel->has_foreigners = true;
		return false;
	}
	if (!borrow_lane(sender, room) && !wait_for_lane(sender, room)) {
		if (lost)
			++*lost;
		return false;
	}
	sender->header.time_ns = system_time_ns();
	return true;
}

void sender_end(const struct sender *sender)
{
	atomic_store_explicit(&sender->channel->lanes[sender->lane].writer_tid, 0,
			      memory_order_release);
}

static struct heap_record_header *next_record(const struct sender *sender)
{
	uint64_t head = sender->channel->lanes[sender->lane].head;
	return (void *)&sender->channel->data[sender->lane][head % HEAP_LANE_SIZE];
}

static void advance(const struct sender *sender, size_t size)
{
	struct heap_lane *lane = &sender->channel->lanes[sender->lane];
	atomic_store_explicit(&lane->head, lane->head + size, memory_order_release);
}

void *sender_place(const struct sender *sender, size_t room)
{
	const struct heap_lane *lane = &sender->channel->lanes[sender->lane];
	if (!has_room(lane, room))
		return NULL;
	size_t padding = padding_for(lane->head, room);
	if (padding) {
		next_record(sender)->size = padding;
		next_record(sender)->kind = HEAP_RECORD_PADDING;
		advance(sender, padding);
	}
	return next_record(sender);
}

void sender_publish(const struct sender *sender, enum heap_record_kind kind, size_t size)
{
	struct heap_record_header header = sender->header;
	header.size = align_up(size, sizeof(uint64_t));
	header.kind = kind;
	*next_record(sender) = header;
	advance(sender, header.size);
}
