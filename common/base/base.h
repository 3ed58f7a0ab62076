/* The vocabulary that every file shares: integer types, small macros and scope guards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define CACHE_LINE_SIZE 64
#define NS_PER_MICROSECOND 1000
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))

/* These evaluate their arguments twice. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
/* -1, 0 or 1, for sort callbacks. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "pmrec needs a little-endian host");

/* Bytes that belong to someone else. */
struct span {
	const uint8_t *data;
	size_t size;
};

static inline struct span span_of(const void *data, size_t size)
{
	return (struct span){ data, size };
}

/* The text without its NUL. NULL counts as empty. */
static inline struct span span_of_string(const char *text)
{
	return span_of(text, text ? strlen(text) : 0);
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline uint64_t align_up(uint64_t value, uint64_t power_of_two)
{
	return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;
		a = b;
		b = rest;
	}
	return a;
}

/* Starts to bring memory into the CPU's cache. The address need not be valid. */
static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	/*
	 * GCC takes a function that only prefetches to have no effect, and drops the calls to it.
	 */
	__asm__ volatile("");
}

/*
 * For a table that is read before it is written. A fresh page from calloc() would fault twice,
 * and the second fault interrupts the process's other threads.
 */
static inline void *calloc_written(size_t count, size_t size)
{
	void *memory = reallocarray(NULL, count, size);
	if (memory)
		explicit_bzero(memory, count * size);
	return memory;
}

/* Calls `function(&variable)` when the variable leaves its scope: AUTO(buffer_deinit). */
#define AUTO(function) __attribute__((cleanup(function), unused))

/* Defines what AUTO_DESTROY(type) needs, for a `struct type` that has a type_destroy(). */
#define DEFINE_AUTO_DESTROY(type)                                  \
	static inline void type##_destroy_at(struct type **object) \
	{                                                          \
		type##_destroy(*object);                           \
	}
#define AUTO_DESTROY(type) AUTO(type##_destroy_at)

static inline void free_at(void *pointer_address)
{
	free(*(void **)pointer_address);
}
#define AUTO_FREE AUTO(free_at)

/* Closes a descriptor unless it is negative, and leaves -1 in its place. */
static inline void close_at(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
#define AUTO_CLOSE AUTO(close_at)

/* Move a resource out of its scope guard. */
#define take_ptr(address)                        \
	({                                       \
		__auto_type taken_ = *(address); \
		*(address) = NULL;               \
		taken_;                          \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}
