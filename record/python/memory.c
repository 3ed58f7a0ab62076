#include "record/python/memory.h"

#include <sys/uio.h>

#include "common/base/map.h"

/* No machine has smaller pages, so a block can be read entirely or not at all. */
#define BLOCK_SIZE 4096
#define BLOCK_COUNT 256

struct block_state {
	uint64_t addr;
	/* The walks in which it was last fetched, and last read. */
	uint64_t fetched;
	uint64_t used;
};

struct process_memory {
	uint32_t tid;
	/* Counts the walks, from 1. */
	uint64_t walk;
	struct block_state states[BLOCK_COUNT];
	uint8_t blocks[BLOCK_COUNT][BLOCK_SIZE];
};

struct error *process_memory_create(struct process_memory **ret)
{
	TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
	return NULL;
}

void process_memory_destroy(struct process_memory *memory)
{
	free(memory);
}

size_t process_memory_copy(uint32_t tid, uint64_t addr, size_t size, void *ret)
{
	struct iovec local = { ret, size }, remote = { (void *)(uintptr_t)addr, size };
	ssize_t copied = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
	return MAX(copied, 0);
}

static void fetch_last_walks_blocks(struct process_memory *memory)
{
	struct iovec local[BLOCK_COUNT], remote[BLOCK_COUNT];
	struct block_state *states[BLOCK_COUNT];
	size_t count = 0;
	for (size_t i = 0; i < BLOCK_COUNT; i++) {
		if (memory->states[i].used != memory->walk - 1)
			continue;
		states[count] = &memory->states[i];
		local[count] = (struct iovec){ memory->blocks[i], BLOCK_SIZE };
		remote[count++] =
			(struct iovec){ (void *)(uintptr_t)memory->states[i].addr, BLOCK_SIZE };
	}
	ssize_t copied = process_vm_readv((pid_t)memory->tid, local, count, remote, count, 0);
	for (ssize_t i = 0; i < copied / BLOCK_SIZE; i++)
		states[i]->fetched = memory->walk;
}

void process_memory_begin(struct process_memory *memory, uint32_t tid)
{
	bool is_same_thread = memory->walk && memory->tid == tid;
	memory->walk++;
	memory->tid = tid;
	if (is_same_thread)
		fetch_last_walks_blocks(memory);
}

static const uint8_t *find_block(struct process_memory *memory, uint64_t addr)
{
	size_t slot = hash_word(addr) % BLOCK_COUNT;
	struct block_state *state = &memory->states[slot];
	if (state->addr != addr || state->fetched != memory->walk) {
		*state = (struct block_state){ .addr = addr };
		if (process_memory_copy(memory->tid, addr, BLOCK_SIZE, memory->blocks[slot]) !=
		    BLOCK_SIZE)
			return NULL;
		state->fetched = memory->walk;
	}
	state->used = memory->walk;
	return memory->blocks[slot];
}

bool process_memory_read(struct process_memory *memory, uint64_t addr, size_t size, void *ret)
{
	for (size_t done = 0; done < size;) {
		size_t start = (addr + done) % BLOCK_SIZE,
		       part = MIN(size - done, BLOCK_SIZE - start);
		const uint8_t *block = find_block(memory, addr + done - start);
		if (!block)
			return false;
		memcpy((uint8_t *)ret + done, block + start, part);
		done += part;
	}
	return true;
}
