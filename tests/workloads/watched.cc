/*
 * Writes a known number of times to each half of a variable, the second in another thread.
 * `watched wait` first reads a line, and `watched status` prints its own /proc/self/status.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define KEPT __attribute__((noinline))

namespace shop
{
volatile struct Counters {
	long first, second;
} counters;
} // namespace shop

long large[16];

KEPT void write_first()
{
	for (int i = 0; i < 100; i++)
		shop::counters.first = i;
}

KEPT void *write_second(void *)
{
	for (int i = 0; i < 50; i++)
		shop::counters.second = i;
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "wait") == 0) {
		puts("ready");
		fflush(stdout);
		getchar();
	} else if (argc > 1) {
		FILE *status = fopen("/proc/self/status", "r");
		for (int byte; status && (byte = fgetc(status)) != EOF;)
			putchar(byte);
	}
	write_first();
	pthread_t thread;
	return pthread_create(&thread, NULL, write_second, NULL) || pthread_join(thread, NULL);
}
