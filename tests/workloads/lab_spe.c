/*
 * lab_spe: in the lab's x86-64 guest, writes the records that Arm SPE would of its two threads.
 * Each round has a load in `reader`, and a store and a branch in `writer`, whose thread is renamed.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

#define ROUNDS 200
#define CLASS_ACCESS 0x49
#define CLASS_BRANCH 0x4a
#define PACKET_TARGET 0xb1
#define PACKET_DATA_ADDRESS 0xb2
#define EVENT_L1_ACCESS 0x04
#define EVENT_MISPREDICTED 0x80

static int stream;
static char sampled_table[256] = { 1 };

static uint8_t *put_packet(uint8_t *at, uint8_t header, uint64_t payload)
{
	size_t size = 1 << (header >> 4 & 3);
	*at = header;
	memcpy(at + 1, &payload, size);
	return at + 1 + size;
}

static void put_record(void *ip, uint8_t kind, uint8_t subclass, uint16_t events, void *address)
{
	uint8_t record[64] = { 0 };
	uint8_t *at = put_packet(record, 0xb0, (uintptr_t)ip);
	at = put_packet(at, kind, subclass);
	at = put_packet(at, 0x52, events);
	at = put_packet(at, 0x98, 7);
	at = put_packet(at, kind == CLASS_BRANCH ? PACKET_TARGET : PACKET_DATA_ADDRESS,
			(uintptr_t)address);
	put_packet(at, 0x71, __builtin_ia32_rdtsc());
	if (write(stream, record, sizeof(record)) != sizeof(record))
		_exit(1);
}

/* A record must reach the buffer of the CPU on which it got its time. */
static void stay_on_cpu(int cpu)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		_exit(1);
}

static DISTINCT void reader(void)
{
	stay_on_cpu(0);
	for (int i = 0; i < ROUNDS; i++) {
		put_record(reader, CLASS_ACCESS, 0, EVENT_L1_ACCESS, sampled_table);
		usleep(1000);
	}
}

static DISTINCT void *writer(void *unused)
{
	pthread_setname_np(pthread_self(), "second");
	stay_on_cpu(1);
	for (int i = 0; i < ROUNDS; i++) {
		put_record(writer, CLASS_ACCESS, 1, EVENT_L1_ACCESS, sampled_table);
		put_record(writer, CLASS_BRANCH, 1, EVENT_MISPREDICTED, reader);
		usleep(1000);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;
	stream = open("/proc/lab_aux", O_WRONLY);
	if (stream < 0 || pthread_create(&thread, NULL, writer, NULL))
		return 1;
	reader();
	return pthread_join(thread, NULL);
}
