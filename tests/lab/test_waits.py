"""--off-cpu on the guests' kernels, which are another version and another architecture."""

from pathlib import Path

import guest
from harness import need_feature, run, workload
from wait_traces import BY_TIMER, CONTINUES, WaitTrace

RECORD = "pmrec record -e cpu-clock:u -F 100 --off-cpu"


def test_wakers_on_debians_kernel(x86):
    need_feature("bpf")
    # pmrec loads libbpf by its name, so it is not among the libraries that come with it.
    library = Path(run("gcc", "-print-file-name=libbpf.so.1").stdout.strip()).resolve()
    files = {str(path): path.read_bytes() for path in guest.shared_libraries(library)}
    x86.install(workload("blocking.c"))
    step = x86.run(
        f"LD_LIBRARY_PATH=. {RECORD} blocking lock=4",
        files={**files, "libbpf.so.1": library.read_bytes()},
    )
    trace = WaitTrace(step / "trace.pmr")
    waits = trace.waits_in("want_the_lock")
    assert any(
        (wait.syscall, wait.lock, wait.waker) == ("futex", "bank+65536", "holder")
        and wait.waker_stack[0] == "try_to_wake_up"
        and "hold_the_lock" in wait.waker_stack
        for wait in waits
    ), step.stderr
    naps = [nap for nap in trace.waits_in("usleep") if not nap.row["flags"] & CONTINUES]
    assert [nap.row["wake_cause"] for nap in naps] == [BY_TIMER] * 4


def test_an_ordinary_users_long_waits_on_arm64(arm64, arm64_workload):
    arm64_workload("blocking.c")
    trace = WaitTrace(arm64.run(f"{RECORD} blocking naps=3 lock=3", user="nobody") / "trace.pmr")
    naps = trace.waits_in("take_naps")
    assert naps and all(nap.syscall == "clock_nanosleep" and nap.is_complete for nap in naps)
    assert "bank+65536" in {wait.lock for wait in trace.waits if wait.comm == "waiter"}
