/* A library that spins in a function named by the macro NAME. */
#include "tests/workloads/spin.h"

#ifndef NAME
#define NAME unnamed_plugin
#endif

static DISTINCT void NAME(void)
{
	spin_ms(60);
}

void plugin_run(void);
void plugin_run(void)
{
	NAME();
}
