/* A library for python_app.py: native functions that each belong to one Python function. */

#define EXPORTED __attribute__((noinline, visibility("default")))

static volatile unsigned long left_total, right_total;

EXPORTED void native_left(long rounds);
EXPORTED void native_right(long rounds);
EXPORTED void native_bridge(void (*callback)(void));

void native_left(long rounds)
{
	for (long i = 0; i < rounds; i++)
		left_total += i;
}

void native_right(long rounds)
{
	for (long i = 0; i < rounds; i++)
		right_total ^= i;
}

void native_bridge(void (*callback)(void))
{
	callback();
	left_total++;
}
