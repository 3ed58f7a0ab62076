/*
 * lab_skid FUNCTION: in the lab's x86-64 guest, as root, spins in inner(), below middle(), outer()
 * and main(). Meanwhile every precise sample has its address in FUNCTION: inner, outer, or
 * returned, which outer() has called before.
 */
#include <string.h>

#include "tests/workloads/lab_parameter.h"
#include "tests/workloads/spin.h"

/* After a call, keeps the compiler from turning it into a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static DISTINCT void returned(void)
{
	KEEP_FRAME();
}

static DISTINCT void inner(void)
{
	spin_ms(400);
}

static DISTINCT void middle(void)
{
	inner();
	KEEP_FRAME();
}

static DISTINCT void outer(const char *name)
{
	uintptr_t address = strcmp(name, "inner") == 0 ? (uintptr_t)inner : (uintptr_t)returned;
	returned();
	set_lab_parameter("precise_address",
			  strcmp(name, "outer") == 0 ? (uintptr_t)outer : address);
	middle();
	set_lab_parameter("precise_address", 0);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	outer(argv[argc - 1]);
	return 0;
}
