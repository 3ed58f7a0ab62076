/*
 * blocking STEP...: threads that wait for known things, for known times. Does each step in turn.
 *   lock=N       N times, "holder" keeps `bank.lock` for 20 ms while "waiter" wants it
 *   naps=N       N times, sleeps for 15 ms in first_nap, and for 45 ms in second_nap
 *   chat=N       "client" asks "server" N times through a pipe. The answers come at once,
 *   stall=MS     except that after this step the one in the middle takes so long
 *   tcp=N        the same over a loopback connection
 *   spinners=MS  two threads spin on one CPU, each for so much CPU time
 *   private      forbids others to trace it
 *   wait         prints a line, and waits for one or for the end of its input
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "tests/workloads/spin.h"

/* Large, so that the lock lies beyond what the file itself maps. */
static struct {
	char accounts[65536];
	pthread_mutex_t lock;
} bank;
static sem_t is_held, is_done;
static uint64_t stall_ms;

static void check(bool succeeded)
{
	if (!succeeded) {
		perror("blocking");
		exit(1);
	}
}

static void run_pair(void *(*first)(void *), void *(*second)(void *), void *argument)
{
	pthread_t threads[2];
	check(!pthread_create(&threads[0], NULL, first, argument) &&
	      !pthread_create(&threads[1], NULL, second, argument) &&
	      !pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
}

static DISTINCT void hold_the_lock(void)
{
	check(!pthread_mutex_lock(&bank.lock) && !sem_post(&is_held) && !usleep(20000) &&
	      !pthread_mutex_unlock(&bank.lock));
}

static DISTINCT void want_the_lock(void)
{
	check(!pthread_mutex_lock(&bank.lock) && !pthread_mutex_unlock(&bank.lock));
}

static void *run_holder(void *rounds)
{
	prctl(PR_SET_NAME, "holder");
	for (uint64_t i = 0; i < *(uint64_t *)rounds; i++) {
		hold_the_lock();
		sem_wait(&is_done);
	}
	return NULL;
}

static void *run_waiter(void *rounds)
{
	prctl(PR_SET_NAME, "waiter");
	for (uint64_t i = 0; i < *(uint64_t *)rounds; i++) {
		sem_wait(&is_held);
		want_the_lock();
		sem_post(&is_done);
	}
	return NULL;
}

static void contend(uint64_t rounds)
{
	check(!sem_init(&is_held, 0, 0) && !sem_init(&is_done, 0, 0));
	run_pair(run_holder, run_waiter, &rounds);
}

/* The two have frames of one size, so that only the return address tells their waits apart. */
static DISTINCT void first_nap(void)
{
	check(!usleep(15000));
}

static DISTINCT void second_nap(void)
{
	check(!usleep(45000));
}

static DISTINCT void take_naps(uint64_t count)
{
	while (count--) {
		first_nap();
		second_nap();
	}
}

struct chat {
	uint64_t rounds;
	/* The end to read, and the end to write. */
	int questions[2], answers[2];
};

static DISTINCT void ask(const struct chat *chat)
{
	char byte = 0;
	check(write(chat->questions[1], &byte, 1) == 1 && read(chat->answers[0], &byte, 1) == 1);
}

static DISTINCT void ask_slow_question(const struct chat *chat)
{
	ask(chat);
	__asm__ volatile("");
}

static DISTINCT void answer(const struct chat *chat, bool slowly)
{
	char byte;
	check(read(chat->questions[0], &byte, 1) == 1 && (!slowly || !usleep(stall_ms * 1000)) &&
	      write(chat->answers[1], &byte, 1) == 1);
}

static bool is_slow(const struct chat *chat, uint64_t round)
{
	return stall_ms && round == chat->rounds / 2;
}

static void *run_client(void *argument)
{
	const struct chat *chat = argument;
	prctl(PR_SET_NAME, "client");
	for (uint64_t i = 0; i < chat->rounds; i++)
		(is_slow(chat, i) ? ask_slow_question : ask)(chat);
	return NULL;
}

static void *run_server(void *argument)
{
	const struct chat *chat = argument;
	prctl(PR_SET_NAME, "server");
	for (uint64_t i = 0; i < chat->rounds; i++)
		answer(chat, is_slow(chat, i));
	return NULL;
}

static void set_stall(uint64_t milliseconds)
{
	stall_ms = milliseconds;
}

static void chat_by_pipes(uint64_t rounds)
{
	struct chat chat = { .rounds = rounds };
	check(!pipe(chat.questions) && !pipe(chat.answers));
	run_pair(run_client, run_server, &chat);
}

static void chat_by_tcp(uint64_t rounds)
{
	struct sockaddr_in place = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *address = (struct sockaddr *)&place;
	socklen_t size = sizeof(place);
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	check(!bind(listener, address, size) && !listen(listener, 1) &&
	      !getsockname(listener, address, &size) && !connect(client, address, size));
	int server = accept(listener, NULL, NULL);
	struct chat chat = { rounds, { server, client }, { client, server } };
	run_pair(run_client, run_server, &chat);
}

static void *run_spinner(void *milliseconds)
{
	prctl(PR_SET_NAME, "spinner");
	spin_ms(*(uint64_t *)milliseconds);
	return NULL;
}

static void share_a_cpu(uint64_t milliseconds)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	check(!sched_setaffinity(0, sizeof(cpus), &cpus));
	run_pair(run_spinner, run_spinner, &milliseconds);
}

static void become_private(UNUSED uint64_t amount)
{
	check(!prctl(PR_SET_DUMPABLE, 0));
}

static DISTINCT void wait_for_line(UNUSED uint64_t amount)
{
	puts("waiting");
	fflush(stdout);
	check(getchar() != EOF || feof(stdin));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(uint64_t amount);
	} steps[] = {
		{ "lock=", contend },	       { "naps=", take_naps },
		{ "chat=", chat_by_pipes },    { "stall=", set_stall },
		{ "tcp=", chat_by_tcp },       { "spinners=", share_a_cpu },
		{ "private", become_private }, { "wait", wait_for_line },
	};
	for (int i = 1; i < argc; i++) {
		for (size_t step = 0; step < ARRAY_SIZE(steps); step++) {
			size_t length = strlen(steps[step].name);
			if (strncmp(argv[i], steps[step].name, length) == 0)
				steps[step].run(strtoull(argv[i] + length, NULL, 10));
		}
	}
	return 0;
}
