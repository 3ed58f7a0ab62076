/* A 32-bit x86 program that spins under a few calls, and links without a 32-bit C library. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static __attribute__((noinline)) void leaf(void)
{
	for (volatile int i = 0; i < 50000000; i++)
		;
}

static __attribute__((noinline)) void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		leaf();
	KEEP_FRAME();
}

int main(void)
{
	volatile int depth = 20;
	recurse(depth);
	KEEP_FRAME();
	return 0;
}

__asm__(".text\n.globl _start\n.type _start, %function\n_start:\n"
	".cfi_startproc\n.cfi_undefined eip\n"
	"call main\n mov %eax, %ebx\n mov $1, %eax\n int $0x80\n"
	".cfi_endproc\n.size _start, . - _start");
