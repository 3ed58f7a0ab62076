/* stacks CASE [MILLISECONDS]: spins under one of the kinds of stack that trouble unwinders. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/workloads/spin.h"

/* After a call, keeps the compiler from turning it into a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static uint64_t duration_ms = 60;

static DISTINCT void leaf(void)
{
	spin_ms(duration_ms);
}

static DISTINCT void repeat(void (*work)(void))
{
	uint64_t end_us = thread_time_us() + duration_ms * 1000;
	while (thread_time_us() < end_us) {
		for (int i = 0; i < 5000; i++)
			work();
	}
}

static DISTINCT void recurse(int depth, size_t frame_size)
{
	volatile char *room = __builtin_alloca(frame_size);
	room[0] = 0;
	if (depth > 1)
		recurse(depth - 1, frame_size);
	else
		leaf();
	KEEP_FRAME();
}

/* Unlike one that calls alloca(), this function has a frame pointer only on request. */
static DISTINCT void descend(int depth)
{
	char room[4000];
	room[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
	__asm__ volatile("" : : "r"(room) : "memory");
}

static DISTINCT void handler(int number)
{
	(void)number;
	leaf();
	KEEP_FRAME();
}

static DISTINCT void signalled(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
	KEEP_FRAME();
}

static DISTINCT void *in_thread(void *unused)
{
	leaf();
	return unused;
}

/* Nearly every sample falls in a prologue, an epilogue, a PLT stub or the vdso. */
static DISTINCT void short_calls(void)
{
	_Alignas(64) volatile char aligned[64];
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	aligned[0] = (char)(random() + now.tv_nsec);
	aligned[1] = aligned[0];
}

static DISTINCT __attribute__((noreturn)) void never_returns(void)
{
	leaf();
	exit(0);
}

/* Its return address is the first byte after it. */
static DISTINCT void ends_with_a_call(void)
{
	never_returns();
}

/* Written by hand, with a frame but without call frame information. */
void bare(void (*callee)(void));
__asm__(".text\n.type bare, %function\nbare:\n"
#if defined(__x86_64__)
	"push %rbx\n sub $32, %rsp\n movq $0, (%rsp)\n movq $0, 8(%rsp)\n movq $0, 16(%rsp)\n"
	"movq $0, 24(%rsp)\n call *%rdi\n add $32, %rsp\n pop %rbx\n ret\n"
#elif defined(__aarch64__)
	"stp x29, x30, [sp, -48]!\n mov x29, sp\n blr x0\n ldp x29, x30, [sp], 48\n ret\n"
#else
	"push %ebp\n mov %esp, %ebp\n sub $8, %esp\n call *8(%ebp)\n leave\n ret\n"
#endif
	".size bare, . - bare");

static DISTINCT void calls_bare(void)
{
	bare(leaf);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	duration_ms = argc > 2 ? strtoull(argv[2], NULL, 10) : duration_ms;
	pthread_t thread;
	if (strcmp(name, "recursion") == 0)
		recurse(200, 128);
	else if (strcmp(name, "deep") == 0)
		descend(40);
	else if (strcmp(name, "signal") == 0)
		signalled();
	else if (strcmp(name, "thread") == 0)
		return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
	else if (strcmp(name, "short") == 0)
		repeat(short_calls);
	else if (strcmp(name, "noreturn") == 0)
		ends_with_a_call();
	else if (strcmp(name, "bare") == 0)
		calls_bare();
	else
		return 2;
	return 0;
}
