/*
 * Functions that reach members in the ways that compilers have. The comment before each lists all
 * that its instructions must be found to access. They are never run.
 */
#include <stddef.h>
#include <stdint.h>

/* Such functions are not static, so that no compiler changes their parameters. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#define KEPT __attribute__((noinline, used))

struct list {
	struct list *next, *previous;
};

struct item {
	unsigned int is_red : 1, is_leaf : 1;
	long key;
	struct list link;
	struct item *left, *right;
	int counts[6];
	union {
		float ratio;
		int code;
	};
};

typedef struct {
	long length;
	struct cell {
		long hash;
		struct item *item;
		long hits;
	} cells[];
} table_t;

volatile struct totals {
	long hits, misses;
} totals;

volatile struct cell cache[100];
void (*volatile observe)(void *);

/* accesses: struct item.key, struct item.left, struct item.right */
KEPT long through_pointers(struct item *item)
{
	return item->left->right->key;
}

/* accesses: struct item.counts */
KEPT int in_inner_array(struct item *item, long index)
{
	return item->counts[index];
}

/* accesses: struct cell.hits */
KEPT long in_array(struct cell *cells, int index)
{
	return cells[index].hits;
}

/* accesses: struct cell.hash */
KEPT long along_array(struct cell *cells, long count)
{
	long sum = 0;
	for (long i = 0; i < count; i++)
		sum = sum * 3 + cells[i].hash;
	return sum;
}

/* accesses: table_t.cells[].item, struct item.key */
KEPT long in_flexible_array(table_t *table, long index)
{
	return table->cells[index].item->key;
}

/* accesses: struct totals.misses */
KEPT void in_global(void)
{
	totals.misses = 1;
}

/* accesses: struct cell.hits */
KEPT long in_global_array(long index)
{
	return cache[index].hits++;
}

/* accesses: struct item.ratio|code */
KEPT int in_union(struct item *item)
{
	return item->code;
}

/* accesses: struct item.is_red|is_leaf */
KEPT int in_bit_field(struct item *item)
{
	return item->is_leaf;
}

/* accesses: double */
KEPT double without_members(const double *numbers, long index)
{
	return numbers[index];
}

/* accesses: void *, struct totals.misses */
KEPT long on_the_stack(void)
{
	struct totals local;
	observe(&local);
	return local.misses;
}

/* accesses: void *, struct item.link.previous */
KEPT struct list *after_a_call(struct item *item)
{
	observe(NULL);
	return item->link.previous;
}

/* accesses: nothing */
KEPT long outside_the_object(struct list *link)
{
	return ((struct item *)((char *)link - offsetof(struct item, link)))->key;
}

/* accesses: nothing */
KEPT long at_any_offset(struct item *item, long offset)
{
	return *(long *)((char *)item + offset);
}

/* accesses: nothing */
KEPT long through_void(void *anything)
{
	return ((long *)anything)[1];
}

/* accesses: nothing */
KEPT long of_either_type(struct item *item, struct cell *cell, int which)
{
	return *(long *)(which ? (void *)item : (void *)cell);
}

/* accesses: struct totals.hits, struct totals.misses */
KEPT void where_paths_meet(long count)
{
	/* No compiler is asked, since each lays the paths out in its own way. */
#ifdef __x86_64__
	__asm__ volatile("jmp 2f\n"
			 "1: incq totals(%%rip)\n"
			 "2: decq %0\n"
			 "jg 1b\n"
			 "incq totals+8(%%rip)\n"
			 "jo 2b\n"
			 : "+r"(count));
#else
	totals.hits = totals.misses + count;
#endif
}

int main(void)
{
	return 0;
}
