"""Makes traces row by row, through pmrec's own writer. Names are those of docs/format.md.

    trace = MadeTrace()
    event = trace.event("alloc-bytes", unit=BYTES)
    stack = trace.stack(trace.native("main"), trace.managed("work", "/src/app.py", 10, 12))
    trace.add("samples", event=event, thread=trace.thread("app"), stack=stack, period=4096)
    trace.write("trace.pmr")
"""

import collections
import struct
from pathlib import Path

import format_reader
from harness import BUILD, run

COUNT, NANOSECONDS, BYTES = 1, 2, 3
FILE, KERNEL, MANAGED = 1, 3, 5
USER_MODE, COMPLETE_STACK = 2, 1 << 16
# IP, TID, TIME, CALLCHAIN and PERIOD.
SAMPLE_TYPE = 0x127
FUNCTION_SIZE = 0x100
TABLES = {name: (number, columns) for number, (name, columns) in format_reader.tables().items()}
# The columns that pmrec keeps as structs, and their sizes.
STRUCTS = {"attr": 144, "requested_attr": 144, "identity": 34}


def varint(number):
    spelled = bytearray()
    while number >= 0x80:
        spelled.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*spelled, number])


def spell(column, value):
    """As tests/fuzz/rows.h wants it. Text must be a str, and any other column of bytes not."""
    if isinstance(value, str):
        return value.encode() + b"\0"
    if column in STRUCTS:
        return value.ljust(STRUCTS[column], b"\0")
    return varint(value) if isinstance(value, int) else varint(len(value)) + value


def attr(kind=1, config=0, period=0):
    return struct.pack("<IIQQQ", kind, STRUCTS["attr"], config, period, SAMPLE_TYPE)


class MadeTrace:
    def __init__(self):
        self.spelled = bytearray()
        self.counts = collections.Counter()
        self.ids = {}
        self.offsets = {}

    def add(self, table, **values):
        """Adds a row and returns its id."""
        number, columns = TABLES[table]
        given = [(index, name) for index, (name, _, _) in enumerate(columns) if name in values]
        assert len(given) == len(values), values
        self.spelled += bytes([number]) + varint(sum(1 << index for index, _ in given))
        self.spelled += b"".join(spell(name, values[name]) for _, name in given)
        self.counts[table] += 1
        return self.counts[table]

    def define(self, table, **values):
        """The same, but adds an equal row only once in an epoch."""
        key = (table, *values.items())
        if key not in self.ids:
            self.ids[key] = self.add(table, **values)
        return self.ids[key]

    def new_epoch(self):
        self.spelled += b"\0"
        self.counts = collections.Counter(events=self.counts["events"])
        self.ids.clear()

    def event(self, name, **values):
        """By default it is a CPU clock."""
        return self.add("events", **{"name": name, "requested": name, "attr": attr(), **values})

    def thread(self, comm, tid=100, pid=100):
        return self.define("threads", process=self.define("processes", pid=pid), tid=tid, comm=comm)

    def native(self, name, binary="app"):
        """The frame of a function whose name the trace holds."""
        build_id = binary.encode().ljust(20, b".")
        identity = bytes([1, len(build_id)]) + build_id
        module = self.define(
            "modules", kind=FILE, path=f"/nowhere/{binary}", name=binary, identity=identity
        )
        offset = self.offsets.setdefault(name, FUNCTION_SIZE * (len(self.offsets) + 1))
        self.define("symbols", module=module, offset=offset, size=FUNCTION_SIZE, name=name)
        return self.define("frames", module=module, offset=offset + 8)

    def managed(self, name, file, first_line, line):
        module = self.define("modules", kind=MANAGED, path=file, name=Path(file).name)
        function = self.define("functions", name=name, file=file, first_line=first_line)
        return self.define("frames", module=module, offset=line, function=function)

    def stack(self, *frames):
        """From the root to the leaf."""
        stack = 0
        for frame in frames:
            stack = self.define("stacks", caller=stack, frame=frame)
        return stack

    def samples(self, count, event, stack, period, thread=None):
        """One millisecond apart."""
        row = {"event": event, "thread": thread or self.thread("app"), "stack": stack}
        for _ in range(count):
            self.counts["time"] += 10**6
            flags = USER_MODE | COMPLETE_STACK
            self.add("samples", **row, flags=flags, time=self.counts["time"], period=period)

    def write(self, path="trace.pmr"):
        writer = BUILD / "tests" / "fuzz" / "write_trace"
        Path(path).write_bytes(run(writer, input=bytes(self.spelled), text=False).stdout)
        return path
