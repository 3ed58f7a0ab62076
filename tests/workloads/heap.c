/* Allocates in ways whose answer is known: heap SCENE [NUMBER]. Each function is one call site. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define SITE __attribute__((noinline, used))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define CHECK(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

/* Keeps the compiler from removing a call, or turning it into a jump. */
static inline __attribute__((always_inline)) void *used(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

#define DEFINE_SITE(name)                  \
	SITE void *name(size_t size);      \
	SITE void *name(size_t size)       \
	{                                  \
		return used(malloc(size)); \
	}
DEFINE_SITE(small)
DEFINE_SITE(medium)
DEFINE_SITE(large)
DEFINE_SITE(leak)
DEFINE_SITE(spike)
DEFINE_SITE(in_thread)
DEFINE_SITE(in_child)
DEFINE_SITE(in_handler)

static SITE void with_calloc(void)
{
	free(used(calloc(10, 30)));
}

static SITE void with_realloc(void)
{
	void *block = used(realloc(used(NULL), 100));
	block = used(reallocarray(used(realloc(block, 200000)), 10, 5));
	free(block);
}

/* A realloc that fails leaves its block as it was. */
static SITE void with_failures(void)
{
	size_t huge = (size_t)used((void *)(SIZE_MAX / 2));
	CHECK(!used(realloc(used(malloc(777)), huge)));
	CHECK(!used(malloc(huge)) && errno == ENOMEM);
	CHECK(!used(calloc(huge, 4)));
}

static SITE void with_alignment(void)
{
	void *blocks[4] = { used(memalign(128, 1000)), used(aligned_alloc(128, 1024)),
			    used(valloc(3000)) };
	CHECK(posix_memalign(&blocks[3], 128, 2000) == 0);
	for (int i = 0; i < 4; i++) {
		CHECK(blocks[i] && (uintptr_t)blocks[i] % 128 == 0);
		free(blocks[i]);
	}
}

static SITE void with_strdup(void)
{
	free(used(strdup(used((void *)"eleven byte"))));
}

static SITE void with_nothing(void)
{
	free(used(malloc((size_t)used(0))));
}

static void family(long rounds)
{
	/* mimalloc changes errno as it starts. */
	free(used(malloc(1)));
	for (long i = 0; i < rounds; i++) {
		errno = EDOM;
		free(small(24));
		with_calloc();
		CHECK(errno == EDOM);
		with_realloc();
		with_alignment();
		with_strdup();
		with_nothing();
		leak(1000);
	}
	with_failures();
	free(spike(5 * MIB));
}

/* The three sizes take as many bytes each, in a rhythm that a fixed interval would fall in with. */
static void mix(long rounds)
{
	for (long i = 0; i < rounds; i++) {
		for (int j = 0; j < 16384; j++)
			free(small(16));
		for (int j = 0; j < 64; j++)
			free(medium(4 * KIB));
		free(large(256 * KIB));
		leak(4 * KIB);
	}
}

static void *allocate_in_thread(void *rounds)
{
	for (long i = 0; i < (long)rounds; i++)
		free(in_thread(100));
	return in_thread(5000);
}

/* Blocks are freed by another thread and by a child, and the child executes the program again. */
static void tasks(char *program)
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, allocate_in_thread, (void *)1000);
	for (int i = 0; i < 4; i++) {
		void *block;
		pthread_join(threads[i], &block);
		free(block);
	}
	void *inherited = leak(3000);
	if (fork() == 0) {
		free(inherited);
		in_child(70000);
		execl(program, program, "spike", "1", NULL);
	}
	wait(NULL);
}

/* Each child allocates less than the interval, and all start from the same state. */
static void children(long count)
{
	free(small(1));
	for (long i = 0; i < count; i++) {
		if (fork() == 0)
			_exit(!in_child(16 * KIB));
		wait(NULL);
	}
}

static void *churn(void *stop)
{
	for (int i = 0; i < 20000 && !*(volatile int *)stop; i++)
		free(in_thread(100));
	return NULL;
}

/* Only this thread's handler allocates while it is in no allocator's lock: glibc's cache has none.
 */
static void allocate_in_handler(int number)
{
	free(in_handler(1000 + (size_t)number));
}

static void forks_and_signals(long count)
{
	free(in_handler(1000 + SIGALRM));
	free(small(24));
	sigset_t alarm_only;
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
	int stop = 0;
	pthread_t thread;
	pthread_create(&thread, NULL, churn, &stop);
	for (long i = 0; i < count; i++) {
		int status;
		if (fork() == 0)
			_exit(!in_child(100));
		CHECK(wait(&status) > 0 && status == 0);
	}
	*(volatile int *)&stop = 1;
	pthread_join(thread, NULL);

	stack_t own = { .ss_sp = malloc(64 * KIB), .ss_size = 64 * KIB };
	sigaltstack(&own, NULL);
	struct sigaction action = { .sa_handler = allocate_in_handler, .sa_flags = SA_ONSTACK };
	sigaction(SIGALRM, &action, NULL);
	pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	for (long i = 0; i < 500 * count; i++)
		free(small(24));
	raise(SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
}

static void leak_in_coroutine(void)
{
	used(leak(1234));
}

/* The memory right above its stack cannot be read. */
static void coroutine(void)
{
	char *stack = mmap(NULL, 128 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mprotect(stack, 64 * KIB, PROT_READ | PROT_WRITE) == 0);
#ifdef __GLIBC__
	ucontext_t caller, own;
	getcontext(&own);
	own.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = 64 * KIB };
	own.uc_link = &caller;
	makecontext(&own, leak_in_coroutine, 0);
	swapcontext(&caller, &own);
#else
	leak_in_coroutine();
#endif
}

/* Obeys letters on standard input, and answers each with a line. */
static void serve(void)
{
	static void *many[20000];
	void *held = NULL;
	for (char letter; read(STDIN_FILENO, &letter, 1) == 1;) {
		if (letter == 'l')
			leak(16 * MIB);
		else if (letter == 's')
			held = spike(64 * MIB);
		else if (letter == 'f')
			free(held);
		for (size_t i = 0; i < sizeof(many) / sizeof(*many); i++) {
			if (letter == 'h')
				many[i] = medium(10);
			else if (letter == 'r')
				free(many[i]);
		}
		for (int i = 0; letter == 'c' && i < 100000; i++)
			free(small(24));
		struct timespec now;
		clock_gettime(CLOCK_MONOTONIC, &now);
		dprintf(STDOUT_FILENO, "%d %ld.%09ld\n", getpid(), (long)now.tv_sec, now.tv_nsec);
	}
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (strcmp(scene, "family") == 0) {
		family(number);
	} else if (strcmp(scene, "mix") == 0) {
		mix(number);
	} else if (strcmp(scene, "tasks") == 0) {
		tasks(argv[0]);
	} else if (strcmp(scene, "children") == 0) {
		children(number);
	} else if (strcmp(scene, "signals") == 0) {
		forks_and_signals(number);
	} else if (strcmp(scene, "coroutine") == 0) {
		coroutine();
	} else if (strcmp(scene, "serve") == 0) {
		serve();
	} else if (strcmp(scene, "spike") == 0) {
		free(spike((size_t)number * MIB));
	} else if (strcmp(scene, "killed") == 0) {
		leak((size_t)number * MIB);
		raise(SIGKILL);
	} else if (strcmp(scene, "mmap") == 0) {
		free(small(1));
		CHECK(mmap(NULL, (size_t)number * MIB, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
	} else {
		return 2;
	}
	return 0;
}
