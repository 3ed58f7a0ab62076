/*
 * Each mode spends its time waiting for one member, since the data is larger than the caches.
 * Usage: chase MODE STEPS. It is compiled as C and as C++.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT (1 << 19)
/* Such functions are not static, so that no compiler changes their parameters. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#define KEPT __attribute__((noinline))

struct link {
	long weight;
	struct node *target;
};

struct node {
	long value;
	struct node *next;
	struct link link;
	uint32_t successor;
	char name[20];
};

typedef struct {
	long spare;
	struct node *first;
} list_t;

struct node nodes[COUNT];

/* Sattolo's shuffle makes one cycle through all the nodes. */
static void link_nodes(void)
{
	uint64_t random = 1;
	for (uint32_t i = 0; i < COUNT; i++)
		nodes[i].successor = i;
	for (uint32_t i = COUNT - 1; i > 0; i--) {
		random = random * 6364136223846793005U + 1442695040888963407U;
		uint32_t other = (uint32_t)((random >> 33) % i), kept = nodes[i].successor;
		nodes[i].successor = nodes[other].successor;
		nodes[other].successor = kept;
	}
	for (uint32_t i = 0; i < COUNT; i++)
		nodes[i].next = nodes[i].link.target = &nodes[nodes[i].successor];
}

KEPT struct node *by_pointer(struct node *node, long steps)
{
	while (steps--)
		node = node->next;
	return node;
}

/* No variable holds the pointer that the second load goes through. */
KEPT struct node *by_inner_member(list_t *list, long steps)
{
	for (; steps > 0; steps -= 2)
		list->first = list->first->link.target->link.target;
	return list->first;
}

KEPT struct node *by_index(uint32_t index, long steps)
{
	while (steps--)
		index = nodes[index].successor;
	return &nodes[index];
}

/* The same accesses, but nothing says of what. */
KEPT struct node *by_address(uintptr_t address, long steps)
{
	while (steps--)
		address = *(uintptr_t *)(address + sizeof(long));
	return (struct node *)address;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	link_nodes();
	long steps = strtol(argv[2], NULL, 10);
	list_t list = { 0, &nodes[argc] };
	struct node *last = strcmp(argv[1], "pointer") == 0 ? by_pointer(list.first, steps)
			    : strcmp(argv[1], "inner") == 0 ? by_inner_member(&list, steps)
			    : strcmp(argv[1], "index") == 0
				    ? by_index(argc, steps)
				    : by_address((uintptr_t)list.first, steps);
	printf("%td\n", last - nodes);
	return 0;
}
