/* As members.c, for what C++ adds. */
#include <atomic>
#include <memory>
#include <vector>

#define KEPT __attribute__((noinline, used))

namespace shop
{
struct Empty {
};

struct Named {
	long id;
};

class Order : Empty, public Named
{
      public:
	long price;
	std::atomic<long> views;
	std::unique_ptr<Order> next;
};

struct Shelf {
	struct Slot {
		int width, height;
	};
	std::vector<Slot> slots;
};
} // namespace shop

shop::Order first_order;
shop::Shelf first_shelf;

/* accesses: class shop::Order.id */
KEPT long in_base_class(const shop::Order &order)
{
	return order.id;
}

/* accesses: class shop::Order.views */
KEPT void in_atomic(shop::Order *order)
{
	order->views++;
}

/* accesses: class shop::Order.next, class shop::Order.price */
KEPT long through_smart_pointer(shop::Order *order)
{
	return order->next->next->price;
}

/* accesses: struct shop::Shelf.slots._M_impl._M_start, struct shop::Shelf::Slot.height */
KEPT int in_vector(const shop::Shelf &shelf, size_t index)
{
	return shelf.slots[index].height;
}

/* accesses: struct shop::Shelf::Slot.width */
KEPT int through_iterator(std::vector<shop::Shelf::Slot>::iterator slot)
{
	return slot->width;
}

int main()
{
}
