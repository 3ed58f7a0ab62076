"""python_app.py LIBRARY SCENE [SECONDS]: Python programs whose stacks are known.

LIBRARY is python_native.c. Only a function whose name ends in "left" calls native_left, and
likewise for "right", so each sample shows whether both halves of its stack are of one instant.
A comment at the end of a line names it for the tests.
"""

import ctypes
import mmap
import os
import sys
import threading
import time

native = ctypes.CDLL(sys.argv[1])
native_left, native_right = native.native_left, native.native_right
SECONDS = float(sys.argv[3]) if len(sys.argv) > 3 else 0.2
# One or two microseconds.
ROUNDS = 2000


def left():
    native_left(ROUNDS)  # left


class Worker:
    def right(self):
        rounds = ROUNDS
        native_right(rounds)  # right


def repeat(seconds=SECONDS):
    """Yields until the thread has used that much more CPU time."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield from range(50)


def alternate(seconds=SECONDS):
    worker = Worker()
    for _ in repeat(seconds):
        left()  # calls left
        worker.right()  # calls right


def bridged():
    native.native_bridge(ctypes.CFUNCTYPE(None)(alternate))  # bridged


def threads():
    def thread_left():
        for _ in repeat(SECONDS / 2):
            native_left(100 * ROUNDS)

    def thread_right():
        for _ in repeat(SECONDS / 2):
            native_right(100 * ROUNDS)

    started = [threading.Thread(target=target) for target in (thread_left, thread_right)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def generator_left():
    while True:
        native_left(10 * ROUNDS)
        yield


async def coroutine_right():
    native_right(10 * ROUNDS)


async def awaiting():
    await coroutine_right()


def resumed():
    generator = generator_left()
    for _ in repeat():
        next(generator)
        for _ in awaiting().__await__():
            pass


def reused():
    """Each function is freed before the next is compiled, which then gets its addresses."""
    for number in repeat():
        name, called = [("made_up_left", "native_left"), ("madeup_right", "native_right")][number % 2]
        scope = {called: globals()[called]}
        exec(compile(f"def {name}():\n {called}({50 * ROUNDS})", "made-up.py", "exec"), scope)
        scope[name]()
        scope.clear()


def forked():
    """Parent and child each compile a different function, at the same address."""
    child = os.fork()
    if os.environ.get("AWAIT_TRACER"):
        wait_for_reader()
    name, called = ("parents_left", "native_left") if child else ("childs_right", "native_right")
    exec(f"def {name}():\n for _ in repeat():\n  {called}({10 * ROUNDS})\n{name}()", globals())
    if not child:
        os._exit(0)
    os.waitpid(child, 0)


def executed():
    alternate(SECONDS / 2)
    os.execv(sys.executable, [sys.executable, __file__, sys.argv[1], "resumed", str(SECONDS)])


def subinterpreter():
    try:
        import _interpreters as interpreters

        other = interpreters.create("legacy")
    except ImportError:
        import _xxsubinterpreters as interpreters

        other = interpreters.create()
    interpreters.run_string(
        other,
        f"import time\n"
        f"def inside():\n end = time.thread_time() + {SECONDS}\n"
        f" while time.thread_time() < end:\n  sum(range(1000))\n"
        f"inside()",
    )
    interpreters.destroy(other)


def deep(depth=250):
    # Each level passes through C, so that the native stack outgrows a snapshot.
    return list(map(deep, [depth - 1])) if depth else alternate()


def größe_λ():
    alternate()


def touch():
    pages = mmap.mmap(-1, 2000 * mmap.PAGESIZE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    for offset in range(0, len(pages), mmap.PAGESIZE):
        pages[offset] = 1  # touch


def nap():
    time.sleep(SECONDS)  # nap


def read_status(task="/proc/self"):
    with open(f"{task}/status") as status:
        return status.read()


def parent_is_busy():
    tasks = f"/proc/{os.getppid()}/task"
    try:
        return any("State:\tS" not in read_status(f"{tasks}/{tid}") for tid in os.listdir(tasks))
    except OSError:
        return False


def wait_for_reader():
    """Lets pmrec notice the interpreter, so that a scene has all its frames."""
    if not os.environ.get("AWAIT_TRACER"):
        # Nothing shows when BPF is ready, but a recorder that stays idle has caught up.
        for _ in range(3):
            time.sleep(0.05)
            deadline = time.monotonic() + 5
            while parent_is_busy() and time.monotonic() < deadline:
                time.sleep(0.005)
        return
    while "TracerPid:\t0\n" in read_status():
        sum(range(20000))


def main():
    wait_for_reader()
    for scene in sys.argv[2].split(","):
        globals()[scene]()  # scene


main()  # main
