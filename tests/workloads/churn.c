/*
 * churn: keeps replacing its threads, until a line arrives on its input. Then each of the 64 that
 * are left takes exactly 20 page faults in fault_pages. Half the threads are started by a thread
 * that is itself short-lived.
 */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/workloads/spin.h"
#include "tests/workloads/touch.h"

#define THREADS 64
#define PAGES 20

struct slot {
	pthread_t thread;
	sem_t go;
	bool should_fault;
};

static DISTINCT __attribute__((flatten)) void fault_pages(void)
{
	touch_pages(PAGES);
}

static void *run_worker(void *argument)
{
	struct slot *slot = argument;
	sem_wait(&slot->go);
	if (slot->should_fault)
		fault_pages();
	return NULL;
}

static void *start_worker(void *argument)
{
	struct slot *slot = argument;
	if (pthread_create(&slot->thread, NULL, run_worker, slot) != 0)
		exit(1);
	return NULL;
}

static void end_worker(struct slot *slot, bool should_fault)
{
	slot->should_fault = should_fault;
	sem_post(&slot->go);
	pthread_join(slot->thread, NULL);
}

int main(void)
{
	static struct slot slots[THREADS];
	for (size_t i = 0; i < THREADS; i++) {
		sem_init(&slots[i].go, 0, 0);
		start_worker(&slots[i]);
	}
	puts("waiting");
	fflush(stdout);

	/* Most slots are replaced rarely, so that their threads outlive the attaching. */
	for (size_t turn = 0; poll(&(struct pollfd){ .events = POLLIN }, 1, 0) == 0; turn++) {
		struct slot *slot = &slots[turn % 7 ? 48 + turn % 16 : turn / 7 % 48];
		end_worker(slot, false);
		pthread_t starter;
		if (turn % 2 && pthread_create(&starter, NULL, start_worker, slot) == 0)
			pthread_join(starter, NULL);
		else
			start_worker(slot);
	}
	for (size_t i = 0; i < THREADS; i++)
		end_worker(&slots[i], true);
	return 0;
}
