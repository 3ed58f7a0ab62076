/*
 * lab_targets: in the lab's x86-64 guest, as root, makes every made-up branch go from branch_source
 * to branch_target, and every made-up memory access hit sampled_table. Then it spins in
 * touch_table.
 */
#include "tests/workloads/lab_parameter.h"
#include "tests/workloads/spin.h"

static char sampled_table[256];

static DISTINCT void touch_table(void)
{
	spin_ms(300);
}

static DISTINCT void branch_target(void)
{
	touch_table();
	sampled_table[0]++;
}

static DISTINCT void branch_source(void)
{
	branch_target();
	sampled_table[1]++;
}

int main(void)
{
	set_lab_parameter("branch_from", (uintptr_t)branch_source);
	set_lab_parameter("branch_to", (uintptr_t)branch_target);
	set_lab_parameter("data_address", (uintptr_t)sampled_table);
	branch_source();

	/* The next program has other addresses. */
	set_lab_parameter("branch_from", 0);
	set_lab_parameter("branch_to", 0);
	set_lab_parameter("data_address", 0);
	return 0;
}
