/*
 * Two threads use counters, in a way that each mode names. Usage: sharing MODE ROUNDS. It is
 * compiled as C and as C++.
 *
 * A round counts only if the other thread has made progress during it, so that on a loaded machine
 * too the threads do run at the same time.
 */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINE __attribute__((aligned(64)))
/* Such functions are not static, so that no compiler changes their parameters. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#define KEPT __attribute__((noinline))
#define STEPS 20000

struct pair {
	long left, right;
};

struct progress {
	long rounds LINE;
	bool is_done;
};

struct pair counters LINE;
long apart[2][8] LINE;

static struct settings {
	const char *mode;
	long rounds;
	struct pair *pair;
	struct progress *progress;
	pthread_barrier_t turn LINE;
} settings LINE;

KEPT void bump_left(struct pair *pair)
{
	for (int i = 0; i < STEPS; i++)
		__atomic_fetch_add(&pair->left, 1, __ATOMIC_SEQ_CST);
}

KEPT void bump_right(struct pair *pair)
{
	for (int i = 0; i < STEPS; i++)
		__atomic_fetch_add(&pair->right, 1, __ATOMIC_SEQ_CST);
}

KEPT void bump_plainly(volatile long *counter)
{
	for (int i = 0; i < 2 * STEPS; i++)
		*counter = *counter + 1;
}

KEPT void read_right(volatile struct pair *pair)
{
	for (int i = 0; i < 4 * STEPS; i++)
		if (pair->right == -1)
			abort();
}

static bool mode_is(const char *name)
{
	return strcmp(settings.mode, name) == 0;
}

static void run_round(int side)
{
	struct pair *pair = settings.pair;
	if (mode_is("padded"))
		bump_left((struct pair *)apart[side]);
	else if (mode_is("plain"))
		bump_plainly(side ? &pair->right : &pair->left);
	else if (mode_is("readers") || (mode_is("bystander") && side))
		read_right(pair);
	else if (side && !mode_is("true"))
		bump_right(pair);
	else
		bump_left(pair);
}

static void bind_to_cpu(int position)
{
	cpu_set_t allowed, one;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_ZERO(&one);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && position-- == 0)
			CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one) != 0)
		exit(77);
}

static void take_turns(int side)
{
	for (long turn = 0; turn < settings.rounds / 5; turn++) {
		for (int i = 0; i < 10 && turn % 2 == side; i++)
			run_round(side);
		pthread_barrier_wait(&settings.turn);
	}
}

static void *work(void *argument)
{
	int side = argument != NULL;
	bind_to_cpu(mode_is("one-cpu") ? 0 : side);
	if (mode_is("turns")) {
		take_turns(side);
		return NULL;
	}
	volatile struct progress *own = &settings.progress[side],
				 *other = &settings.progress[!side];
	for (long counted = 0; counted < settings.rounds && !other->is_done; own->rounds += 1) {
		long before = other->rounds;
		run_round(side);
		counted += other->rounds != before || mode_is("one-cpu");
	}
	own->is_done = true;
	return NULL;
}

static void *map_shared(void)
{
	return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	settings.mode = argv[1];
	settings.rounds = strtol(argv[2], NULL, 10);
	settings.progress = (struct progress *)map_shared();
	settings.pair = mode_is("processes") ? (struct pair *)map_shared() : &counters;
	pthread_barrier_init(&settings.turn, NULL, 2);
	/* After a fork, `counters` has one address in both processes, and yet is two variables. */
	if (mode_is("processes") || mode_is("copies")) {
		pid_t child = fork();
		work(child ? NULL : &settings);
		return child && wait(NULL) != child;
	}
	pthread_t thread;
	pthread_create(&thread, NULL, work, &settings);
	work(NULL);
	return pthread_join(thread, NULL);
}
