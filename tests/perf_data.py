"""Runs the real perf, and builds the perf.data files that no perf here would write."""

import os
import struct
from pathlib import Path

IP, TID, TIME, CALLCHAIN, PERIOD, RAW = 1, 2, 4, 32, 256, 1024
IDENTIFIER = 1 << 16
KERNEL, USER = 1, 2
KERNEL_TEXT = 0xFFFFFFFF81000000
SAMPLE_ID_ALL = 1 << 18
FINISHED_ROUND = struct.pack("<IHH", 68, 0, 8)


def perf(*arguments, **options):
    """Runs perf with its build-id cache in the test's folder."""
    # The benchmark builds files with this module too, and runs without pytest.
    import pytest

    from harness import need_program, run

    if run(need_program("perf"), "--version", status=None).returncode:
        pytest.skip("perf is not installed for this kernel")
    return run("perf", *arguments, env=private_home(), **options)


def private_home():
    return {"HOME": os.getcwd(), "DEBUGINFOD_URLS": ""}


RECORD = ("record", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "1999", "-o", "perf.data")


def perf_record(*arguments, **options):
    import pytest

    from harness import need_root

    if "dwarf" in arguments:
        need_root("perf 6.1's --call-graph dwarf")
    result = perf(*RECORD, *arguments, status=None, **options)
    if result.returncode:
        pytest.skip(f"perf cannot record this here: {result.stderr[:200]}")
    return result


def padded(text):
    text = text if isinstance(text, bytes) else text.encode()
    return text + bytes(8 - len(text) % 8)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def side_band(kind, body, pid=1, time=0, misc=0):
    return record(kind, body + struct.pack("<iiQ", pid, pid, time), misc)


def comm(name, pid=1, time=0):
    return side_band(3, struct.pack("<ii", pid, pid) + padded(name), pid, time)


def mmap(path, start=0x1000, size=0x1000, offset=0, pid=1, time=0):
    body = struct.pack("<iiQQQ", pid, pid, start, size, offset) + padded(path)
    return side_band(1, body, pid, time, KERNEL if pid == -1 else USER)


def kernel_mmap(text=KERNEL_TEXT):
    return mmap("[kernel.kallsyms]_text", text, 0x100000, text, pid=-1)


def sample(*stack, pid=1, time=100, period=1):
    """A sample of an event with the default attr(). The stack starts with the leaf."""
    in_kernel = stack[0] >> 63
    context = 2**64 - (128 if in_kernel else 512)
    fields = struct.pack("<QiiQQQ", stack[0], pid, pid, time, period, len(stack) + 1)
    chain = struct.pack(f"<{len(stack) + 1}Q", context, *stack)
    return record(9, fields + chain, KERNEL if in_kernel else USER)


def build_id(path, identity, misc=KERNEL):
    return record(67, struct.pack("<i24s", -1, identity) + padded(path) + bytes(4), misc)


def aux_piece(data, stream, offset):
    return record(71, struct.pack("<QQQIiII", len(data), offset, 0, stream, -1, stream, 0)) + data


def attr(kind=0, config=0, size=128, sample_type=IP | TID | TIME | CALLCHAIN | PERIOD, read=0):
    fields = struct.pack("<IIQQQQQ", kind, size, config, 1000, sample_type, read, SAMPLE_ID_ALL)
    return fields.ljust(size, b"\0")


def zstd_stored(data):
    """A zstd frame of one block that is not compressed."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def write_pipe(*records, event=attr(), path="perf.data"):
    Path(path).write_bytes(b"PERFILE2\x10" + bytes(7) + record(64, event) + b"".join(records))
    return path


def write_file(*records, event=attr(), path="perf.data"):
    data = b"".join(records)
    entry = event + bytes(16)
    sections = (104, len(entry), 104 + len(entry), len(data), 0, 0)
    header = struct.pack("<8s8Q32x", b"PERFILE2", 104, len(entry), *sections)
    Path(path).write_bytes(header + entry + data)
    return path


def tracepoint_format(number, fields, print_format):
    """A field is a declaration, an offset and a size. The first 4 bytes hold the number."""
    lines = [
        f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:{field.startswith('int'):d};\n"
        for field, offset, size in [("int common_type", 0, 4), *fields]
    ]
    head = f"name: e{number}\nID: {number}\nformat:\n{lines[0]}\n"
    return f"{head}{''.join(lines[1:])}\nprint fmt: {print_format}\n"


def write_tracepoints(print_formats, samples, path="perf.data"):
    """Each tracepoint has one field, `n`. A sample is a tracepoint's index and a value."""
    texts = [tracepoint_format(n, [("int n", 4, 4)], f) for n, f in enumerate(print_formats, 1)]
    return write_raw_tracepoints(texts, [(i, struct.pack("<i", n)) for i, n in samples], path)


def write_raw_tracepoints(texts, samples, path="perf.data"):
    """Takes formats numbered from 1. A sample is an index, and the data from byte 4 on."""
    events, formats = b"", b""
    for number, text in enumerate(texts, 1):
        event = attr(2, number, sample_type=IDENTIFIER | TID | TIME | RAW)
        events += record(64, event + struct.pack("<Q", number))
        formats += struct.pack("<Q", len(text)) + text.encode()
    data = b"\x17\x08\x44tracing0.6\0" + struct.pack("<BBI", 0, 8, 4096)
    data += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
    data += struct.pack("<II2sI", 0, 1, b"s", len(texts)) + formats
    data += bytes(-len(data) % 8)
    content = b"PERFILE2\x10" + bytes(7) + events + record(66, struct.pack("<Q", len(data))) + data
    records = [content]
    for time, (index, raw) in enumerate(samples, 1):
        raw += bytes(-len(raw) % 8)
        head = struct.pack("<QiiQIi", index + 1, 1, 1, time, 4 + len(raw), index + 1)
        records.append(record(9, head + raw, USER))
    Path(path).write_bytes(b"".join(records))
    return path


def write_kallsyms(*names, text=KERNEL_TEXT, path="kallsyms"):
    """Lists the functions 0x100 bytes apart, the first at `text` + 0x100."""
    names = [name if isinstance(name, bytes) else name.encode() for name in names]
    lines = enumerate([b"_text", *names, b"_etext"])
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"".join(b"%016x T %s\n" % (text + 0x100 * i, n) for i, n in lines))
    return path
