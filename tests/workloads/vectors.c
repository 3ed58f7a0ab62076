/*
 * For arm64 with SVE. From under a frame whose size depends on the vector length, it writes what
 * the kernel would sample: the registers x0 to x30, sp, pc and VG, and then the stack.
 */
#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>
#include <stdio.h>
#include <sys/auxv.h>

enum {
	SP = 31,
	PC,
	VG,
	REGISTER_COUNT
};

static uint64_t registers[REGISTER_COUNT];

static __attribute__((noinline, noclone)) void sample(void *unused)
{
	__asm__ volatile("mov %0, x29; mov %1, x30; mov %2, sp; adr %3, ."
			 : "=&r"(registers[29]), "=&r"(registers[30]), "=&r"(registers[SP]),
			   "=&r"(registers[PC])
			 : "r"(unused));
	registers[VG] = svcntd();
	fwrite(registers, sizeof(registers), 1, stdout);
	fwrite((void *)registers[SP], getauxval(AT_RANDOM) - registers[SP], 1, stdout);
	fflush(stdout);
}

static __attribute__((noinline)) void with_vectors(void)
{
	svuint64x3_t vectors;
	sample(&vectors);
	__asm__ volatile("" ::: "memory");
}

int main(void)
{
	with_vectors();
	return 0;
}
#else
int main(void)
{
	return 1;
}
#endif
