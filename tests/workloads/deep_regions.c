/* deep_regions DEPTH: spins within so many regions of different names, and then in the first only.
 */
#include <stdio.h>
#include <stdlib.h>

#include "record/region/pmrec.h"
#include "tests/workloads/spin.h"

static void mark(void (*function)(const char *), int level)
{
	char name[16];
	snprintf(name, sizeof(name), "r%d", level);
	function(name);
}

static DISTINCT void deepest(void)
{
	spin_ms(40);
}

static DISTINCT void shallow(void)
{
	spin_ms(40);
}

int main(int argc, char **argv)
{
	int depth = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	for (int level = 1; level <= depth; level++)
		mark(pmrec_region_begin, level);
	deepest();
	for (int level = depth; level > 1; level--)
		mark(pmrec_region_end, level);
	shallow();
	mark(pmrec_region_end, 1);
	return 0;
}
