// Templates, lambdas and overloads, inlined several levels deep. It is read, but never run.
#include <algorithm>
#include <vector>

namespace shapes
{
struct Area {
	__attribute__((noinline)) static int of(int side);
	__attribute__((noinline)) static int of(int width, int height);
};

int Area::of(int side)
{
	return side * side;
}

int Area::of(int width, int height)
{
	return width * height;
}

// Linking with --gc-sections leaves this one's DWARF behind at address 0, over the real code.
void unused(volatile int *counter)
{
#pragma GCC unroll 2000
	for (int i = 0; i < 2000; i++)
		*counter = *counter + i;
}
} // namespace shapes

int main(int argc, char **)
{
	std::vector<int> sides(argc * 100, argc);
	std::sort(sides.begin(), sides.end(),
		  [](int a, int b) { return shapes::Area::of(a) < shapes::Area::of(b, a); });
	return sides[1];
}
