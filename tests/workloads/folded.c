/* folded left|right: spins in one of two functions whose code a linker can fold into one. */
static volatile long counter;

__attribute__((noinline)) void left(void);
__attribute__((noinline)) void right(void);

void left(void)
{
	for (int i = 0; i < 30000000; i++)
		counter++;
}

void right(void)
{
	for (int i = 0; i < 30000000; i++)
		counter++;
}

int main(int argc, char **argv)
{
	if (argc > 1 && argv[1][0] == 'l') {
		left();
		return 0;
	}
	right();
	return counter == 0;
}
