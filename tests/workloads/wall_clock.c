/*
 * wall_clock SCENE: plays a scene, and prints what it measured itself as lines of
 * "NAME NANOSECONDS", so that the answer is known however loaded the machine is.
 *   spinners   two threads share one CPU
 *   stall      40 short naps in take_nap, and one long one among them
 *   lock       "waiter" wants `ledger` five times, while "holder" sleeps with it
 *   pipeline   "producer" works and then "consumer" does, while "bystander" spins until the exit
 *   quit       the same, but the main thread is the bystander and the consumer calls exit()
 *   build      two "compile" processes run side by side, and then one "link" alone
 */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "tests/workloads/spin.h"

#define WORK_MS 250
/* The build notes in which slots of time any of its processes ran. */
#define SLOT_NS 10000
#define SLOT_COUNT (120 * NS_PER_SECOND / SLOT_NS)

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static sem_t to_second, to_first;
static uint64_t start_ns;

static void check(bool succeeded)
{
	if (!succeeded) {
		perror("wall_clock");
		exit(1);
	}
}

static void tell(const char *name, uint64_t time_ns)
{
	dprintf(STDOUT_FILENO, "%s %" PRIu64 "\n", name, time_ns);
}

static uint64_t elapsed_ns(void)
{
	return clock_now_ns(CLOCK_MONOTONIC) - start_ns;
}

/*
 * A clock that stands still while the calling thread waits for a CPU. Over a spin it gives the time
 * on a CPU, which unlike the thread's CPU time includes what a hypervisor took; over a sleep, the
 * time that it was blocked.
 */
static uint64_t own_clock_ns(void)
{
	for (uint64_t runnable_ns, before_ns = UINT64_MAX, now_ns = 0;; before_ns = runnable_ns) {
		char line[128], *second;
		FILE *file = fopen("/proc/thread-self/schedstat", "re");
		check(file && fgets(line, sizeof(line), file) && (second = strchr(line, ' ')) &&
		      !fclose(file));
		runnable_ns = strtoull(second, NULL, 10);
		/* If it has changed, the thread was preempted between the readings. */
		if (runnable_ns == before_ns)
			return now_ns - runnable_ns;
		now_ns = elapsed_ns();
	}
}

static inline __attribute__((always_inline)) void work(const char *name)
{
	uint64_t before_ns = own_clock_ns();
	spin_ms(WORK_MS);
	tell(name, own_clock_ns() - before_ns);
}

static pthread_t start(void *(*run)(void *), const char *name)
{
	pthread_t thread;
	check(!pthread_create(&thread, NULL, run, (void *)name));
	return thread;
}

static void *run_spinner(void *name)
{
	prctl(PR_SET_NAME, name);
	work(name);
	tell(name, elapsed_ns());
	return NULL;
}

/* Keeps the calling thread on one of the CPUs that it may use. */
static void pin(int index)
{
	cpu_set_t cpus;
	check(!sched_getaffinity(0, sizeof(cpus), &cpus));
	index %= CPU_COUNT(&cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &cpus) && index-- != 0)
			CPU_CLR(cpu, &cpus);
	}
	check(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

static void play_spinners(void)
{
	pin(0);
	start_ns = clock_now_ns(CLOCK_MONOTONIC);
	pthread_t first = start(run_spinner, "first");
	uint64_t second_start_ns = elapsed_ns();
	pthread_t second = start(run_spinner, "second");
	check(!pthread_join(first, NULL) && !pthread_join(second, NULL));
	tell("second_start", second_start_ns);
}

static DISTINCT void take_nap(unsigned int milliseconds)
{
	uint64_t before_ns = own_clock_ns();
	check(!usleep(milliseconds * 1000));
	tell("nap", own_clock_ns() - before_ns);
}

static void play_stall(void)
{
	for (int i = 0; i <= 40; i++)
		take_nap(i == 25 ? 213 : 12);
}

static DISTINCT void *update_ledger(void *name)
{
	prctl(PR_SET_NAME, name);
	for (int i = 0; i < 5; i++)
		check(!pthread_mutex_lock(&ledger) && !sem_post(&to_second) && !usleep(60000) &&
		      !pthread_mutex_unlock(&ledger) && !sem_wait(&to_first));
	return NULL;
}

static DISTINCT void *read_ledger(void *name)
{
	prctl(PR_SET_NAME, name);
	for (int i = 0; i < 5; i++) {
		check(!sem_wait(&to_second));
		uint64_t before_ns = own_clock_ns();
		check(!pthread_mutex_lock(&ledger));
		tell("wait", own_clock_ns() - before_ns);
		check(!pthread_mutex_unlock(&ledger) && !sem_post(&to_first));
	}
	return NULL;
}

static void play_lock(void)
{
	pthread_t holder = start(update_ledger, "holder"), waiter = start(read_ledger, "waiter");
	check(!pthread_join(holder, NULL) && !pthread_join(waiter, NULL));
}

static DISTINCT void *stand_by(void *name)
{
	prctl(PR_SET_NAME, name);
	for (;;)
		spin_ms(1);
	return NULL;
}

static DISTINCT void *produce(void *name)
{
	prctl(PR_SET_NAME, name);
	work(name);
	uint64_t before_ns = own_clock_ns();
	check(!usleep(100000));
	tell("nap", own_clock_ns() - before_ns);
	tell("handed_over", elapsed_ns());
	check(!sem_post(&to_second));
	return NULL;
}

static DISTINCT void *consume(void *name)
{
	prctl(PR_SET_NAME, name);
	check(!sem_wait(&to_second));
	work(name);
	tell("consumed", elapsed_ns());
	return NULL;
}

static void *consume_and_quit(void *name)
{
	consume(name);
	exit(0);
}

static void play_pipeline(void)
{
	start(stand_by, "bystander");
	pthread_t consumer = start(consume, "consumer");
	check(!pthread_detach(start(produce, "producer")) && !pthread_join(consumer, NULL));
}

static void play_quit(void)
{
	start(consume_and_quit, "consumer");
	check(!pthread_detach(start(produce, "producer")));
	stand_by((void *)"bystander");
}

/* Returns how long at least one of the processes was running. */
static uint64_t run_jobs(const char *name, int count)
{
	volatile bool *slots =
		mmap(NULL, SLOT_COUNT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	check(slots != MAP_FAILED);
	for (int job = 0; job < count; job++) {
		if (fork())
			continue;
		pin(job);
		prctl(PR_SET_NAME, name);
		uint64_t before_ns = own_clock_ns();
		while (thread_time_us() < WORK_MS * 1000) {
			for (int i = 0; i < 10000; i++)
				slots[elapsed_ns() / SLOT_NS % SLOT_COUNT] = true;
		}
		tell("job", own_clock_ns() - before_ns);
		_exit(0);
	}
	while (count--)
		check(wait(NULL) > 0);
	/* A sample's interrupt leaves a few slots empty, but a switch to another task many. */
	uint64_t used = 0;
	for (uint64_t slot = 0, last = 0, end = MIN(elapsed_ns() / SLOT_NS, SLOT_COUNT); slot < end;
	     slot++) {
		if (slots[slot]) {
			used += slot - last <= 5 ? slot - last : 1;
			last = slot;
		}
	}
	return used * SLOT_NS;
}

static void play_build(void)
{
	tell("compile", run_jobs("compile", 2));
	tell("link", run_jobs("link", 1));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "spinners", play_spinners }, { "stall", play_stall }, { "lock", play_lock },
		{ "pipeline", play_pipeline }, { "quit", play_quit },	{ "build", play_build },
	};
	start_ns = clock_now_ns(CLOCK_MONOTONIC);
	check(!sem_init(&to_second, 0, 0) && !sem_init(&to_first, 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) {
		if (argc == 2 && strcmp(argv[1], scenes[i].name) == 0)
			scenes[i].play();
	}
	tell("wall", elapsed_ns());
	return 0;
}
