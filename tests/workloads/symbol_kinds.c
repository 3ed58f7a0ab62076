/* Has one of each kind of symbol. It is read, but never run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/workloads/spin.h"

int __internal_name(int value);
int with_cold_part(const char *text);

DISTINCT int __internal_name(int value)
{
	return puts("alias") + value;
}
int public_name(int value) __attribute__((weak, alias("__internal_name")));

static DISTINCT int implementation(int value)
{
	return value * 3;
}

static DISTINCT int (*resolver(void))(int)
{
	return implementation;
}
int dispatched(int value) __attribute__((ifunc("resolver")));

/* gcc moves the call of abort() to with_cold_part.cold. */
DISTINCT int with_cold_part(const char *text)
{
	if (!text)
		abort();
	return (int)strlen(text) + 1;
}

/* Eight bytes with a name, eight without, a function inside another, and a label. */
__asm__(".text\n.balign 16\n"
	".type before_gap, %function\nbefore_gap: .fill 8\n.size before_gap, 8\n.fill 8\n"
	".type outer, %function\nouter: .fill 8\n"
	".type inner, %function\ninner: .fill 8\n.size inner, 8\n.fill 8\n.size outer, 24\n"
	"label: .fill 8\n"
	".type after_label, %function\nafter_label: .fill 8\n.size after_label, 8");

int main(int argc, char **argv)
{
	return public_name(argc) + dispatched(argc) + with_cold_part(argv[1]);
}
