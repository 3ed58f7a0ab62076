/*
 * coroutines ucontext|boost|null: spins in a coroutine whose stack lies just below that of another,
 * which is parked. With "null" the first function has no return address, as in minicoro or Ruby.
 */
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "tests/workloads/spin.h"

#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define STACK_SIZE 16384

static ucontext_t scheduler, contexts[2];
static _Alignas(16) char stacks[2][STACK_SIZE];

static DISTINCT void leaf(void)
{
	spin_ms(60);
}

static DISTINCT void busy(void)
{
	leaf();
	exit(0);
}

static DISTINCT void parked(void)
{
	swapcontext(&contexts[1], &scheduler);
	KEEP_FRAME();
}

static void start(int index, void (*function)(void))
{
	getcontext(&contexts[index]);
	contexts[index].uc_stack = (stack_t){ stacks[index], 0, STACK_SIZE };
	makecontext(&contexts[index], function, 0);
	swapcontext(&scheduler, &contexts[index]);
}

#ifdef WITH_BOOST
void *make_fcontext(void *top, size_t size, void (*function)(void));
void jump_fcontext(void *context, void *data);
#endif

int main(int argc, char **argv)
{
	/* Its pages are touched, so that a snapshot goes on into the other stack. */
	memset(stacks, 1, sizeof(stacks));
	start(1, parked);
	if (argc > 1 && strcmp(argv[1], "ucontext") == 0)
		start(0, busy);
#ifdef WITH_BOOST
	if (argc > 1 && strcmp(argv[1], "boost") == 0)
		jump_fcontext(make_fcontext(stacks[1], STACK_SIZE, busy), NULL);
#endif
#ifdef __x86_64__
	__asm__ volatile("mov %0, %%rsp; push $0; jmp *%1" : : "r"(stacks[1]), "r"(busy));
#else
	__asm__ volatile("mov sp, %0; mov x16, %1; mov x30, 0; br x16"
			 :
			 : "r"(stacks[1]), "r"(busy)
			 : "x16");
#endif
	return 1;
}
