// Every form of new and delete, each from a function of its own, and a new that fails.
#include <cstdint>
#include <cstdio>
#include <new>
#include <vector>

#define SITE extern "C" __attribute__((noinline))

static inline __attribute__((always_inline)) void *used(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

static const std::align_val_t alignment{ 128 };
static int misaligned;

static inline __attribute__((always_inline)) void *aligned(void *block)
{
	misaligned += reinterpret_cast<uintptr_t>(block) % 128 != 0;
	return used(block);
}

SITE void with_new()
{
	operator delete(used(operator new(100)));
	operator delete(used(operator new(100)), 100);
	operator delete(used(operator new(100, std::nothrow)), std::nothrow);
	used(nullptr);
}

SITE void with_array()
{
	operator delete[](used(operator new[](200)));
	operator delete[](used(operator new[](200)), 200);
	operator delete[](used(operator new[](200, std::nothrow)), std::nothrow);
	used(nullptr);
}

SITE void with_aligned_new()
{
	operator delete(aligned(operator new(256, alignment)), alignment);
	operator delete(aligned(operator new(256, alignment)), 256, alignment);
	operator delete(aligned(operator new(256, alignment, std::nothrow)), alignment,
			std::nothrow);
	used(nullptr);
}

SITE void with_aligned_array()
{
	operator delete[](aligned(operator new[](384, alignment)), alignment);
	operator delete[](aligned(operator new[](384, alignment)), 384, alignment);
	operator delete[](aligned(operator new[](384, alignment, std::nothrow)), alignment,
			  std::nothrow);
	used(nullptr);
}

SITE void with_vector()
{
	std::vector<char> grows;
	for (int i = 0; i < 8; i++)
		grows.push_back(0);
	used(grows.data());
}

SITE void leak_new()
{
	used(new char[5000]);
}

SITE bool throws()
{
	try {
		used(operator new(reinterpret_cast<size_t>(used((void *)(SIZE_MAX / 4)))));
	} catch (const std::bad_alloc &) {
		return true;
	}
	return false;
}

// It is also the entry of this file as a plug-in.
SITE int use_operators()
{
	for (int i = 0; i < 10; i++) {
		with_new();
		with_array();
		with_aligned_new();
		with_aligned_array();
		with_vector();
		leak_new();
	}
	return misaligned;
}

// With an argument, the first call throws, and all that follows must still be seen.
int main(int argc, char **)
{
	return (argc > 1 && !throws()) || use_operators();
}
