"""Traces whose every sample is known, for testing the views."""

import re
import shutil
from pathlib import Path

import perf_data
from harness import WORKLOADS, need_program, pmrec, run

MILLISECOND = 10**6
CPU_CLOCK = perf_data.attr(kind=1, config=0)
HOSTILE_NAMES = [
    b"</script><img/src=x/onerror=alert(1)>",
    b"<!--<script>\"'&amp;",
    b"red\x1b[31m\xff\xe2\x80\xae",
    "関数の名前".encode(),
]


def import_records(records, path, *options, event=CPU_CLOCK):
    pmrec("import", "-i", perf_data.write_pipe(*records, event=event), "-o", path, *options)
    return path


def named_stacks(runs, path="trace.pmr"):
    """Each run is a thread's name, a stack from its root, a count of samples and their period."""
    names = list(dict.fromkeys(name for _, stack, _, _ in runs for name in stack))
    threads = list(dict.fromkeys(thread for thread, _, _, _ in runs))
    records = [perf_data.kernel_mmap()]
    records += [perf_data.comm(name, pid) for pid, name in enumerate(threads, 100)]
    now = MILLISECOND
    for thread, stack, count, period in runs:
        chain = [perf_data.KERNEL_TEXT + 0x100 * (names.index(name) + 1) + 8 for name in stack]
        for _ in range(count):
            now += MILLISECOND
            pid = 100 + threads.index(thread)
            records.append(perf_data.sample(*reversed(chain), pid=pid, time=now, period=period))
    return import_records(records, path, "--kallsyms", perf_data.write_kallsyms(*names))


def two_threads():
    """One thread for 400 ms, and then another, whose samples weigh half as much, for 400 ms."""
    return named_stacks(
        [
            ("reader", ["main", "load", "parse"], 300, MILLISECOND),
            ("reader", ["main", "load", "copy"], 100, MILLISECOND),
            ("writer", ["main", "store", "store", "copy"], 200, MILLISECOND // 2),
            ("writer", ["main", "store"], 200, MILLISECOND // 2),
        ]
    )


def build(*flags, compiler="gcc"):
    """Compiles a private copy of checksum.c, which a test may then change or delete."""
    source = Path(shutil.copy(WORKLOADS / "checksum.c", "."))
    command = [need_program(compiler), "-O2", "-g", "-no-pie", "-Wl,--build-id"]
    run(*command, source.resolve(), "-o", "checksum", *flags)
    return Path("checksum").resolve()


def build_id(program):
    notes = run(need_program("readelf"), "-n", program).stdout
    return bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])


def functions(program):
    listed = [
        line.split() for line in run(need_program("readelf"), "-sW", program).stdout.split("\n")
    ]
    return {words[7]: int(words[1], 16) for words in listed if words[3:4] == ["FUNC"] and words[7:]}


def samples_at(program, addresses, event=CPU_CLOCK):
    """A trace of a program without PIE, with a sample for each (address, period)."""
    records = [
        perf_data.build_id(str(program), build_id(program), perf_data.USER),
        perf_data.comm("checksum"),
        perf_data.mmap(str(program), 0x400000, 0x100000),
        *(perf_data.sample(address, period=period) for address, period in addresses),
    ]
    return import_records(records, "trace.pmr", event=event)
