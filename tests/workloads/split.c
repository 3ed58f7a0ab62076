/* split [MILLISECONDS]: spends 75% of its CPU time in one function and 25% in another. */
#include <stdlib.h>

#include "tests/workloads/spin.h"

static DISTINCT void three_quarters(uint64_t total_ms)
{
	spin_ms(total_ms * 3 / 4);
}

static DISTINCT void one_quarter(uint64_t total_ms)
{
	spin_ms(total_ms / 4);
}

int main(int argc, char **argv)
{
	uint64_t total_ms = argc > 1 ? strtoull(argv[1], NULL, 10) : 400;
	three_quarters(total_ms);
	one_quarter(total_ms);
	return 0;
}
