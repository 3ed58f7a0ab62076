"""What a recording of waits holds, read by the independent reader, without any view between."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import format_reader
from harness import need_feature, need_root

UNKNOWN, RUNNING, RUNNABLE, BLOCKED, EXITED = range(5)
BY_THREAD, BY_INTERRUPT, BY_TIMER, PREEMPTED, CREATED, FOUND, KILLED = range(1, 8)
LOST_SWITCHES, THINNED_WAITS = 13, 14
OFF_CPU, RETURN_ADDRESS, CONTINUES, COMPLETE, FIRST_SYSCALL = 2, 1, 1 << 21, 1, 2
SYSCALLS = {
    "x86_64": {0: "read", 202: "futex", 230: "clock_nanosleep"},
    "aarch64": {63: "read", 98: "futex", 115: "clock_nanosleep"},
}


def need_wakers():
    need_root("recording wake-ups")
    need_feature("bpf")


@dataclass
class Wait:
    """One row of the event off-cpu."""

    row: dict
    comm: str
    stack: list
    syscall: str
    lock: str
    waker: str
    waker_stack: list

    @property
    def count(self):
        return 0 if self.row["waited"] else self.row["wait_count"] or 1

    @property
    def ns(self):
        return self.row["period"]

    @property
    def is_complete(self):
        return self.row["flags"] >> 16 & 15 == COMPLETE


class WaitTrace:
    def __init__(self, path="trace.pmr"):
        self.tables = format_reader.read(path)
        properties = {row["key"]: row["value"] for row in self.tables["properties"]}
        self.syscalls = SYSCALLS[properties[b"arch"].decode()]
        self.symbols = defaultdict(list)
        for symbol in self.tables["symbols"]:
            self.symbols[id(symbol["module"])].append(symbol)
        self.names = {}
        rows = [row for row in self.tables["samples"] if row["event"]["flags"] & OFF_CPU]
        self.waits = [self.wait(row) for row in rows]

    def name(self, frame):
        """The symbol, and for a variable how far into it the frame is."""
        if frame and id(frame) not in self.names:
            offset = frame["offset"] - (frame["flags"] & RETURN_ADDRESS)
            for symbol in self.symbols[id(frame["module"])]:
                if 0 <= offset - symbol["offset"] < symbol["size"]:
                    self.names[id(frame)] = symbol["name"].decode(), offset - symbol["offset"]
        return self.names.setdefault(id(frame), ("", 0))

    def functions(self, stack):
        return [self.name(stack["frame"])[0], *self.functions(stack["caller"])] if stack else []

    def wait(self, row):
        return Wait(
            row,
            row["thread"]["comm"].decode(),
            self.functions(row["stack"]),
            self.syscalls.get(row["syscall"] - FIRST_SYSCALL, ""),
            "{}+{}".format(*self.name(row["data_frame"])),
            row["waker"]["comm"].decode() if row["waker"] else "",
            self.functions(row["waker_stack"]),
        )

    def waits_in(self, function):
        return [wait for wait in self.waits if function in wait.stack]

    def ended_waits(self, function, syscall):
        """The last piece of each wait in a function's system call."""
        pieces = [wait for wait in self.waits_in(function) if wait.syscall == syscall]
        return [wait for wait in pieces if not wait.row["flags"] & CONTINUES]

    def tally(self, kind):
        return sum(row["amount"] for row in self.tables["tallies"] if row["kind"] == kind)

    def states_of(self, comm):
        """The rows of each thread that has had this name, by its tid."""
        threads = defaultdict(list)
        for row in self.tables["states"]:
            threads[row["thread"]["tid"]].append(row)
        named = {row["tid"] for row in self.tables["threads"] if row["comm"] == comm.encode()}
        return {tid: rows for tid, rows in threads.items() if tid in named}

    def arguments(self):
        """Each process's name and arguments, as of its last exec. None if they are unknown."""
        texts = {id(row["process"]): row["text"] for row in self.tables["arguments"]}
        last = {row["pid"]: row for row in self.tables["processes"]}
        return {
            pid: texts[id(row)].decode().split("\0")[:-1] if texts.get(id(row)) else None
            for pid, row in last.items()
        }


def time_by_state(rows):
    totals = Counter()
    for row, following in zip(rows, rows[1:]):
        assert row["time"] <= following["time"]
        totals[row["state"]] += following["time"] - row["time"]
    return totals
