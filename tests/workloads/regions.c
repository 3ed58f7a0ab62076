/* regions SCENARIO: uses libpmrec's regions in one of the ways that the table at the end names. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "record/region/channel.h"
#include "record/region/pmrec.h"
#include "tests/workloads/cycle_loop.h"
#include "tests/workloads/spin.h"
#include "tests/workloads/touch.h"

static void touch_in(const char *region, size_t pages)
{
	pmrec_region_begin(region);
	touch_pages(pages);
	pmrec_region_end(region);
}

/* outer: one call and 1,600 faults. inner: three calls and 600 faults. */
static void nested(void)
{
	touch_pages(300);
	pmrec_region_begin("outer");
	touch_pages(1000);
	for (int i = 0; i < 3; i++)
		touch_in("inner", 200);
	pmrec_region_end("outer");
}

static void *nested_thread(UNUSED void *argument)
{
	nested();
	return NULL;
}

static void threads(void)
{
	pthread_t ids[4];
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		pthread_create(&ids[i], NULL, nested_thread, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		pthread_join(ids[i], NULL);
}

static void *brief_thread(UNUSED void *argument)
{
	touch_in("brief", 1);
	return NULL;
}

/* Would run out of descriptors if threads kept theirs. */
static void churn(void)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 });
	for (int i = 0; i < 200; i++) {
		pthread_t id;
		pthread_create(&id, NULL, brief_thread, NULL);
		pthread_join(id, NULL);
	}
}

#define CROWD 100
#define CROWD_SOFT_LIMIT 128

static void *crowd_thread(void *barrier)
{
	touch_in("crowd", 10);
	pthread_barrier_wait(barrier);
	pthread_barrier_wait(barrier);
	return NULL;
}

static int count_free_descriptors(void)
{
	int fds[CROWD_SOFT_LIMIT], count = 0;
	while (count < CROWD_SOFT_LIMIT && (fds[count] = open("/dev/null", O_RDONLY)) >= 0)
		count++;
	for (int i = 0; i < count; i++)
		close(fds[i]);
	return count;
}

/* Says how many descriptors it has lost while all its threads are alive, and its limit then. */
static void crowd_under(rlim_t hard_limit)
{
	struct rlimit limit = { CROWD_SOFT_LIMIT, hard_limit };
	setrlimit(RLIMIT_NOFILE, &limit);
	int before = count_free_descriptors();
	pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, CROWD + 1);
	pthread_t ids[CROWD];
	for (size_t i = 0; i < CROWD; i++)
		pthread_create(&ids[i], NULL, crowd_thread, &barrier);
	pthread_barrier_wait(&barrier);
	getrlimit(RLIMIT_NOFILE, &limit);
	fprintf(stderr, "lost %d of %d\n", before - count_free_descriptors(), (int)limit.rlim_cur);
	pthread_barrier_wait(&barrier);
	for (size_t i = 0; i < CROWD; i++)
		pthread_join(ids[i], NULL);
}

static void crowd(void)
{
	crowd_under(1024);
}

static void cramped(void)
{
	crowd_under(CROWD_SOFT_LIMIT);
}

static void recursive(void)
{
	for (int i = 0; i < 5; i++) {
		pmrec_region_begin("self");
		touch_pages(100);
	}
	for (int i = 0; i < 5; i++)
		pmrec_region_end("self");
}

static void forks(void)
{
	touch_in("both", 500);
	pmrec_region_begin("across");
	pid_t child = fork();
	if (child == 0) {
		touch_in("both", 2000);
		pmrec_region_end("across");
		_exit(0);
	}
	waitpid(child, NULL, 0);
	pmrec_region_end("across");
}

static void close_descriptors(void)
{
	closefrom(3);
}

static void execs(void)
{
	touch_in("before", 400);
	close_descriptors();
	execl("/proc/self/exe", "regions", "nested", NULL);
}

static void closes(void)
{
	pmrec_region_begin("broken");
	close_descriptors();
	int fd = open("/proc/self/exe", O_RDONLY);
	pmrec_region_end("broken");
	touch_in("after", 700);
	if (lseek(fd, 0, SEEK_CUR) != 0)
		exit(1);
}

static void crashes(void)
{
	touch_in("finished", 400);
	pmrec_region_begin("fatal");
	raise(SIGKILL);
}

static void unbalanced(void)
{
	errno = EDOM;
	pmrec_region_end("never begun");
	pmrec_region_begin("never ended");
	if (errno != EDOM)
		exit(1);
	touch_in("fine", 100);
}

static void names(void)
{
	char name[400] = "";
	for (int i = 0; i < 100; i++) {
		snprintf(name, sizeof(name), "step %d", i);
		touch_in(name, i);
	}
	memset(name, 'x', sizeof(name) - 1);
	touch_in(name, 1);
	touch_in("=a,\"b\"\033[31m", 1);
	touch_in(NULL, 1);
}

static DISTINCT void inside(void)
{
	execute_instructions(200000000);
}

static DISTINCT void outside(void)
{
	execute_instructions(100000000);
}

static void loops(void)
{
	outside();
	pmrec_region_begin("loop");
	inside();
	pmrec_region_end("loop");
	outside();
}

/* One region on the first CPU, one on the second, and one that is on each for as long. */
static void wanders(void)
{
	pmrec_region_begin("both");
	for (int cpu = 0; cpu < 2; cpu++) {
		cpu_set_t one;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		sched_setaffinity(0, sizeof(one), &one);
		pmrec_region_begin(cpu ? "second" : "first");
		spin_ms(150);
		pmrec_region_end(cpu ? "second" : "first");
	}
	pmrec_region_end("both");
}

/* More marks than the ring holds, while the recorder is stopped. */
static void flood(void)
{
	kill(getppid(), SIGSTOP);
	for (uint64_t i = 0; i < CHANNEL_RING_CELLS; i++) {
		pmrec_region_begin("tiny");
		pmrec_region_end("tiny");
	}
	kill(getppid(), SIGCONT);
}

static struct region_channel *attach_channel(void)
{
	return shmat((int)strtol(getenv(CHANNEL_VARIABLE) ?: "", NULL, 10), NULL, 0);
}

/* As a wild pointer might. */
static void scribbles(void)
{
	nested();
	struct region_channel *channel = attach_channel();
	memset(channel, 0xa7, offsetof(struct region_channel, ring) + 4096);
	memset(channel->slots, 0xa7, 8192);
	nested();
}

/* Makes pmrec look newer than the library. */
static void outdated(void)
{
	attach_channel()->greeting.version++;
	execl("/proc/self/exe", "regions", "nested", NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "nested", nested },	    { "threads", threads },   { "churn", churn },
		{ "recursive", recursive }, { "forks", forks },	      { "execs", execs },
		{ "closes", closes },	    { "crashes", crashes },   { "unbalanced", unbalanced },
		{ "names", names },	    { "loops", loops },	      { "flood", flood },
		{ "scribbles", scribbles }, { "outdated", outdated }, { "crowd", crowd },
		{ "cramped", cramped },	    { "wanders", wanders },
	};
	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run();
			return 0;
		}
	}
	return 2;
}
