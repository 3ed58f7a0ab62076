// guarded: the main thread waits 300 ms for a std::mutex, whose code is compiled into the program.
#include <chrono>
#include <future>
#include <mutex>
#include <thread>

#include "tests/workloads/spin.h"

static std::mutex ledger;

DISTINCT void read_ledger()
{
	std::lock_guard<std::mutex> guard(ledger); // waits here
}

int main()
{
	std::promise<void> locked;
	std::thread holder([&] {
		std::lock_guard<std::mutex> guard(ledger);
		locked.set_value();
		std::this_thread::sleep_for(std::chrono::milliseconds(300));
	});
	locked.get_future().wait();
	read_ledger();
	holder.join();
}
