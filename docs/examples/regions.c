/*
 * Adds up a matrix by rows and by columns, and measures both with libpmrec. It is C and C++.
 *
 *	cc -O2 regions.c $(pkg-config --cflags --libs pmrec) -o regions
 *	./regions
 *	pmrec stat --regions -M os,caches ./regions
 *	pmrec record ./regions && pmrec report --region columns
 */
#include <inttypes.h>
#include <stdio.h>

#include <pmrec.h>

#define SIZE 2048

static volatile int matrix[SIZE][SIZE];

/* A counter set gives the counts to the program itself. */
static int fill_and_count(void)
{
	char error[256];
	struct pmrec_counters *counters =
		pmrec_counters_create("task-clock,page-faults", error, sizeof(error));
	if (!counters) {
		fprintf(stderr, "%s\n", error);
		return -1;
	}
	pmrec_counters_start(counters);
	for (int row = 0; row < SIZE; row++) {
		for (int column = 0; column < SIZE; column++)
			matrix[row][column] = 1;
	}
	pmrec_counters_stop(counters);

	struct pmrec_count counts[2];
	int status = pmrec_counters_read(counters, counts, 2);
	for (size_t i = 0; status == 0 && i < 2; i++) {
		if (!(counts[i].flags & PMREC_COUNT_MISSING))
			printf("%s: %" PRIu64 "\n", pmrec_counters_name(counters, i),
			       counts[i].value);
	}
	pmrec_counters_destroy(counters);
	return status;
}

/* A region gives them to pmrec, which also chooses the events. */
static long add_up(const char *region, int by_rows)
{
	long sum = 0;
	pmrec_region_begin(region);
	for (int i = 0; i < SIZE; i++) {
		for (int j = 0; j < SIZE; j++)
			sum += by_rows ? matrix[i][j] : matrix[j][i];
	}
	pmrec_region_end(region);
	return sum;
}

int main(void)
{
	if (fill_and_count() < 0)
		return 1;
	long sum = 0;
	pmrec_region_begin("sums");
	for (int round = 0; round < 3; round++)
		sum += add_up("rows", 1) + add_up("columns", 0);
	pmrec_region_end("sums");
	printf("sum: %ld\n", sum);
	return 0;
}
