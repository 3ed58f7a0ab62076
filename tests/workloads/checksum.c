/* checksum [MILLIONS]: one hot loop around an inlined call, in a file that needs no other. */
#include <stdlib.h>

static volatile unsigned long result;

static inline __attribute__((always_inline)) unsigned long mix(unsigned long sum, unsigned long i)
{
	return (((sum ^ i ^ sum >> 7) * 1021 >> 1) * 1013 >> 1) * 1009 >> 1;
}

__attribute__((noinline)) void publish(unsigned long sum);
void publish(unsigned long sum)
{
	result = sum;
}

__attribute__((noinline)) unsigned long add_up(unsigned long count);
unsigned long add_up(unsigned long count)
{
	unsigned long sum = 0;
	for (unsigned long i = 0; i < count; i++)
		sum = mix(sum, i);
	publish(sum);
	return result;
}

int main(int argc, char **argv)
{
	return add_up((argc > 1 ? strtoul(argv[1], NULL, 10) : 40) * 1000000) == 1;
}
