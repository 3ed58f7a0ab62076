/* hard_stacks CASE: spins under stacks that call frame information and a snapshot cannot give. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/workloads/spin.h"

#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
/* Keeps the compiler from making an array smaller. */
#define KEEP(array) __asm__ volatile("" : : "r"(array) : "memory")
#define DURATION_MS 80
#define WORDS 2000

static DISTINCT void leaf(void)
{
	spin_ms(DURATION_MS);
}

static DISTINCT void recurse(int depth)
{
	char room[2000] = { 0 };
	if (depth > 1)
		recurse(depth - 1);
	else
		leaf();
	KEEP(room);
}

/* A snapshot ends at the first page that was never touched. */
static DISTINCT void with_buffer(void)
{
	char untouched[400000];
	untouched[0] = 0;
	leaf();
	KEEP(untouched);
}

static DISTINCT int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static DISTINCT void touch_stack(void)
{
	char room[32000] = { 0 };
	KEEP(room);
}

/* Most samples fall deep in the C library, in printf's frame of 7 KB and under callbacks. */
static DISTINCT void *sort_numbers(void *unused)
{
	static char words[WORDS][24];
	touch_stack();
	for (uint64_t end_us = thread_time_us() + DURATION_MS * 1000; thread_time_us() < end_us;) {
		for (int i = 0; i < WORDS; i++)
			snprintf(words[i], sizeof(words[i]), "%g", (double)random() / 7);
		qsort(words, WORDS, sizeof(words[0]), compare);
	}
	return unused;
}

#ifdef __x86_64__
/*
 * Without call frame information, and with no way to its return that can be followed. It keeps
 * whatever earlier calls have left on the stack. `jumper` ends with a tail call of it.
 */
void opaque(void (*callee)(void));
void jumper(void (*callee)(void));
__asm__(".text\n.type opaque, @function\nopaque: push %rbx; sub $2048, %rsp; call *%rdi\n"
	"lea 1f(%rip), %rax; jmp *%rax\n1: add $2048, %rsp; pop %rbx; ret\n"
	".size opaque, . - opaque\n"
	".type jumper, @function\njumper: xor %eax, %eax; jmp opaque\n.size jumper, . - jumper");

static DISTINCT void nothing(void)
{
	KEEP_FRAME();
}

static DISTINCT void finished_long_ago(void)
{
	void (*volatile callee)(void) = nothing;
	volatile char room[256];
	room[0] = 0;
	callee();
	room[1] = room[0];
}

static DISTINCT void calls_opaque(void (*function)(void (*)(void)))
{
	finished_long_ago();
	if (function)
		function(leaf);
	else
		jumper(leaf);
	KEEP_FRAME();
}
#endif

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	pthread_t thread;
	if (strcmp(name, "deep") == 0)
		recurse(60);
	if (strcmp(name, "buffer") == 0)
		with_buffer();
	if (strcmp(name, "sort") == 0)
		sort_numbers(NULL);
	if (strcmp(name, "thread") == 0 && pthread_create(&thread, NULL, sort_numbers, NULL) == 0)
		pthread_join(thread, NULL);
#ifdef __x86_64__
	if (strcmp(name, "tail") == 0 || strcmp(name, "indirect") == 0)
		calls_opaque(name[0] == 't' ? NULL : opaque);
#endif
	return 0;
}
