"""Makes Arm's hardware traces from its packet definitions, and perf.data files that hold them."""

import struct
import subprocess
from pathlib import Path

import perf_data
from harness import need_program, run
from perf_data import IDENTIFIER, IP, TID, TIME, USER, padded
from tracer_files import CPU, PMU_TYPE, side_band, write_tracer_file

DATA_SRC = 1 << 15
NEOVERSE_N1 = "0x00000000413fd0c1"
# With these a tick is 40 ns, as on a 25 MHz counter.
TIME_SHIFT, TIME_MULT, TIME_ZERO = 22, 40 << 22, 1000
OTHER, ACCESS, BRANCH = range(3)
RETIRED, L1_ACCESS, L1_REFILL, TLB_ACCESS, TLB_WALK, NOT_TAKEN, MISPREDICTED, LLC, LLC_MISS = (
    1 << bit for bit in range(1, 10)
)


class Program:
    """arm_path.S, linked so that an address is its file offset plus BASE."""

    BASE = 0x400000

    def __init__(self, path="program"):
        self.path = Path(path).absolute()
        source = Path(__file__).parent / "workloads" / "arm_path.S"
        need_program("ld.lld")
        flags = f"-fuse-ld=lld -nostdlib -static -Wl,-N,--build-id=sha1,--image-base={self.BASE}"
        clang = need_program("clang")
        run(clang, "--target=aarch64-linux-gnu", *flags.split(), source, "-o", self.path)
        lines = subprocess.check_output(["nm", self.path], text=True).splitlines()
        self.symbols = {name: int(address, 16) for address, _, name in map(str.split, lines)}

    def __getitem__(self, name):
        return self.symbols[name]

    def mapped(self, pid, name="program", time=TIME_ZERO + 1):
        body = struct.pack("<iiQQQ", pid, pid, self.BASE, 0x1000, 0) + padded(str(self.path))
        comm = struct.pack("<ii", pid, pid) + padded(name)
        return side_band(3, comm, pid, time) + side_band(1, body, pid, time, misc=USER)


def switch_in(pid, time=TIME_ZERO + 2, cpu=0):
    return side_band(14, b"", pid, time, cpu)


def write_perf_data(pmu, info, *records, config=0, cpuid=NEOVERSE_N1):
    """`info` are the words of AUXTRACE_INFO, beginning with its kind."""
    fields = IP | TID | TIME | CPU | DATA_SRC | IDENTIFIER
    attr = perf_data.attr(PMU_TYPE, config, sample_type=fields)
    machine = dict(pmu=pmu, arch="aarch64", cpuid=cpuid, clock=(TIME_SHIFT, TIME_MULT, TIME_ZERO))
    return write_tracer_file(attr, records, info=info, **machine)


def aux_record(offset, size, flags=0, cpu=0, time=TIME_ZERO + 3):
    return side_band(11, struct.pack("<QQQ", offset, size, flags), 7, time, cpu)


def piece(data, cpu=0, offset=0):
    return perf_data.aux_piece(data + bytes(-len(data) % 8), cpu, offset)


def write_spe(*records, **options):
    return write_perf_data("arm_spe_0", [4, PMU_TYPE, 1], *records, config=1, **options)


def spe(ip, kind=OTHER, subclass=0, events=0, latency=1, ticks=0, **more):
    """One record. `more` may have a context, an address, a source and a target."""

    def code(address):
        non_secure, level = 1 << 63, address >> 63
        return struct.pack("<Q", address % 2**56 | non_secure | level << 61)

    data = b"\xb0" + code(ip)
    if "context" in more:
        data += struct.pack("<BI", 0x64, more["context"])
    data += struct.pack("<BBBH", 0x48 | kind, subclass, 0x52, RETIRED | events)
    # The latency until issue, then the total.
    data += struct.pack("<BHBH", 0x99, 1, 0x98, latency)
    if "address" in more:
        data += struct.pack("<BQ", 0xB2, more["address"])
    if "source" in more:
        data += struct.pack("<BH", 0x53, more["source"])
    if "target" in more:
        data += b"\xb1" + code(more["target"])
    return data + (struct.pack("<BQ", 0x71, ticks) if ticks else b"\x01")


def time_of(ticks):
    return TIME_ZERO + (ticks * TIME_MULT >> TIME_SHIFT)
