"""Makes Intel PT streams whose answer is known, and perf.data files that hold them.

step() runs a program one instruction at a time. A Tracer then plays the CPU: it decides which
packets that path gives, and libipt's encoder writes them. One instruction takes one nanosecond.
"""

import ctypes
import functools
import re
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import perf_data
from perf_data import IDENTIFIER, IP, TID, TIME, USER, padded, record
from tracer_files import CPU, PMU_TYPE, side_band, write_tracer_file

# As in single_step.c. It cannot make the last three, which tests put into a path by hand.
PLAIN, CONDITIONAL, JUMP, CALL, INDIRECT_JUMP, INDIRECT_CALL, RETURN, SYSCALL, INTERRUPT = range(9)
FAR_BRANCH, TRACED_INTERRUPT, PTWRITE = range(9, 12)
# libipt's enum pt_packet_type, and its enum pt_ip_compression.
PSB, PSBEND, FUP, TIP, TIP_PGE, TIP_PGD, TNT, LONG_TNT, MODE = range(3, 12)
CBR, TSC, TMA, MTC, CYC, OVF, PTW = 14, 15, 16, 17, 18, 20, 26
SUPPRESSED, UPDATE_16, UPDATE_32, SIGN_EXTENDED = range(4)
MODE_TSX = 0x20
# The bits of the event's config.
CYC_BIT, MTC_BIT, TSC_BIT, NORETCOMP_BIT = 1 << 1, 1 << 9, 1 << 10, 1 << 11
MTC_PERIOD_BITS = 15 << 14
MTC_PERIOD, TICKS_PER_CRYSTAL_TICK, BUS_RATIO = 3, 40, 10
TICKS_PER_MTC = TICKS_PER_CRYSTAL_TICK << MTC_PERIOD
TNT_BITS, RETURN_STACK_SIZE = 6, 64
EXCLUDE_KERNEL, CONTEXT_SWITCH, COMM_EXEC, SWITCH_OUT = 1 << 5, 1 << 26, 1 << 13, 1 << 13
START = 1_000_000


class Executed(NamedTuple):
    address: int
    kind: int
    to: int
    # Of a call or a conditional jump, the address behind it; of PTWRITE, the value.
    after: int = 0


class Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str


@dataclass
class Run:
    """The path that a program took, and its mappings of code."""

    program: Path
    path: list[Executed]
    mappings: list[Mapping]

    def address_of(self, function: str) -> int:
        start, _, offset, _ = next(m for m in self.mappings if m.path == str(self.program))
        value = symbols(self.program)[function]
        return value if value >= start else value + start - offset

    def entries(self, function: str) -> list[int]:
        """The positions in the path where one of the program's functions begins."""
        address = self.address_of(function)
        return [i for i, executed in enumerate(self.path) if executed.address == address]

    def started(self, pid: int, time: int = 1) -> bytes:
        """The kernel's records of its exec."""
        comm = struct.pack("<ii", pid, pid) + padded(self.program.name)
        records = side_band(3, comm, pid, time, misc=COMM_EXEC)
        for start, end, offset, path in self.mappings:
            body = struct.pack("<iiQQQ", pid, pid, start, end - start, offset) + padded(path)
            records += perf_data.build_id(path, build_id(path), USER)
            records += side_band(1, body, pid, time + 1, misc=USER)
        return bytes(records)


@functools.cache
def symbols(program: Path) -> dict[str, int]:
    lines = subprocess.check_output(["nm", "--defined-only", program], text=True).splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}


def code_mappings(maps: Path) -> list[Mapping]:
    rows = re.findall(r"^(\w+)-(\w+) r.x. (\w+) \S+ \d+ +(/.*|\[vdso\])$", maps.read_text(), re.M)
    return [Mapping(int(a, 16), int(b, 16), int(offset, 16), path) for a, b, offset, path in rows]


@functools.cache
def build_id(path: str) -> bytes:
    start, size, file = 0, 4096, path
    if path == "[vdso]":
        vdso = next(m for m in code_mappings(Path("/proc/self/maps")) if m.path == path)
        start, size, file = vdso.start, vdso.end - vdso.start, "/proc/self/mem"
    with open(file, "rb", buffering=0) as stream:
        stream.seek(start)
        return stream.read(size).split(struct.pack("<3I4s", 4, 20, 3, b"GNU"))[1][:20]


def step(stepper: Path, program: Path, *arguments: str) -> Run:
    """`stepper` is single_step.c, compiled."""
    with tempfile.TemporaryDirectory() as folder:
        steps, maps = Path(folder, "path"), Path(folder, "maps")
        subprocess.run([stepper, steps, maps, program, *arguments], check=True, env={"LANG": "C"})
        path = [Executed(*fields) for fields in struct.iter_unpack("<4Q", steps.read_bytes())]
        return Run(program, path, code_mappings(maps))


def addresses(path: Iterable[Executed]) -> list[int]:
    """Of the instructions that ran."""
    return [item.address for item in path if item.kind not in (INTERRUPT, TRACED_INTERRUPT)]


class Encoder:
    """libipt's, for one packet at a time."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libipt.so.2")
        self.library.pt_alloc_encoder.restype = ctypes.c_void_p
        self.buffer = ctypes.create_string_buffer(32)
        begin = ctypes.addressof(self.buffer)
        config = struct.pack("<3Q", 24, begin, begin + len(self.buffer))
        self.handle = ctypes.c_void_p(self.library.pt_alloc_encoder(config))

    def encode(self, kind: int, payload: bytes) -> bytes:
        self.library.pt_enc_sync_set(self.handle, ctypes.c_uint64(0))
        size = self.library.pt_enc_next(self.handle, struct.pack("<Q64s", kind, payload))
        assert size > 0, f"libipt cannot encode packet {kind}: {size}"
        return self.buffer.raw[:size]


encoder = functools.cache(Encoder)


@functools.cache
def packet(kind: int, *words: int) -> bytes:
    """`words` are the packet's struct of libipt, eight bytes at a time."""
    return encoder().encode(kind, struct.pack(f"<{len(words)}Q", *words))


@dataclass
class Settings:
    tsc: bool = True
    mtc: bool = True
    cyc: bool = False
    noretcomp: bool = False
    # A CPU may hold an indirect branch's packet back until the conditional ones fill theirs.
    defers: bool = False
    sync_bytes: int = 2048

    def config(self) -> int:
        bits = [(self.tsc, TSC_BIT), (self.cyc, CYC_BIT), (self.noretcomp, NORETCOMP_BIT)]
        bits.append((self.mtc, MTC_BIT | MTC_PERIOD << 14))
        return sum(bit for is_set, bit in bits if is_set)


class Tracer:
    """One CPU's stream. `time` is its clock."""

    def __init__(self, settings: Settings = Settings(), time: int = START) -> None:
        self.settings, self.time = settings, time
        self.data = bytearray()
        self.is_enabled = False
        self.last_address = self.synced_at = 0
        self.bits: list[bool] = []
        self.deferred = b""
        self.returns: list[int] = []
        self.counted_time = time
        self.sync(0)

    def flush(self) -> None:
        if self.bits:
            value = sum(bit << i for i, bit in enumerate(reversed(self.bits)))
            self.data += packet(TNT, len(self.bits), value) + self.deferred
        self.bits, self.deferred = [], b""

    def count_cycles(self) -> None:
        if self.settings.cyc and self.time > self.counted_time:
            self.data += packet(CYC, self.time - self.counted_time)
        self.counted_time = self.time

    def put(self, *packets: bytes) -> None:
        self.flush()
        self.count_cycles()
        self.data += b"".join(packets)

    def with_address(self, kind: int, address: int) -> bytes:
        difference, self.last_address = address ^ self.last_address, address
        for compression, bits in (UPDATE_16, 16), (UPDATE_32, 32):
            if not difference >> bits:
                return packet(kind, compression, address % 2**bits)
        return packet(kind, SIGN_EXTENDED, address % 2**48)

    def timestamp(self) -> bytes:
        crystal, rest = divmod(self.time, TICKS_PER_CRYSTAL_TICK)
        tsc = packet(TSC, self.time) if self.settings.tsc else b""
        tma = packet(TMA, crystal % 2**16 | rest << 16) if self.settings.mtc else b""
        return tsc + tma + packet(CBR, BUS_RATIO)

    def sync(self, address: int) -> None:
        self.put()
        self.last_address, self.returns, self.synced_at = 0, [], len(self.data)
        place = packet(MODE, 1 << 32) + self.with_address(FUP, address) if address else b""
        self.put(packet(PSB), self.timestamp(), place, packet(PSBEND))

    def wait_until(self, time: int) -> None:
        """The tracer is stopped meanwhile, as while a thread is off its CPU."""
        assert not self.is_enabled and time >= self.time
        self.time = self.counted_time = time
        self.put(self.timestamp())

    def enable(self, address: int) -> None:
        self.put(packet(MODE, 1 << 32), self.with_address(TIP_PGE, address))
        self.is_enabled = True

    def interrupt(self, address: int) -> None:
        """Control goes to a kernel that is not traced, before this address is executed."""
        if self.is_enabled:
            self.put(self.with_address(FUP, address), packet(TIP_PGD, SUPPRESSED, 0))
        self.is_enabled = False

    def overflow(self, lost: Sequence[Executed]) -> None:
        self.flush()
        self.time = self.counted_time = self.time + len(lost)
        self.last_address, self.returns = 0, []
        self.put(packet(OVF), self.timestamp(), self.with_address(FUP, lost[-1].to))

    def put_bit(self, bit: bool) -> None:
        if not self.bits:
            self.count_cycles()
        self.bits.append(bit)
        if len(self.bits) == TNT_BITS:
            self.flush()

    def put_target(self, address: int) -> None:
        if self.settings.defers and self.bits:
            self.deferred += self.with_address(TIP, address)
        else:
            self.put(self.with_address(TIP, address))

    def put_branch(self, address: int, kind: int, to: int, after: int) -> None:
        if kind in (CALL, INDIRECT_CALL) and not self.settings.noretcomp:
            self.returns = [*self.returns[1 - RETURN_STACK_SIZE :], after]
        if kind == CONDITIONAL:
            self.put_bit(to != after)
        elif kind == RETURN and self.returns and self.returns.pop() == to:
            self.put_bit(True)
        elif kind in (INDIRECT_CALL, INDIRECT_JUMP):
            self.put_target(to)
        elif kind in (RETURN, FAR_BRANCH):
            self.put(self.with_address(TIP, to))
        elif kind == SYSCALL:
            self.put(packet(TIP_PGD, SUPPRESSED, 0))
            self.is_enabled = False
        elif kind == PTWRITE:
            self.put(packet(PTW, after, 1))

    def run(self, path: Iterable[Executed]) -> "Tracer":
        for address, kind, to, after in path:
            if kind == INTERRUPT:
                self.interrupt(address)
                continue
            if not self.is_enabled:
                self.enable(address)
            elif len(self.data) - self.synced_at >= self.settings.sync_bytes:
                self.sync(address)
            if kind == TRACED_INTERRUPT:
                self.put(self.with_address(FUP, address), self.with_address(TIP, to))
                continue
            self.time += 1
            if self.settings.mtc and self.time % TICKS_PER_MTC == 0:
                self.put(packet(MTC, self.time // TICKS_PER_MTC % 256))
            if kind:
                self.put_branch(address, kind, to, after)
        return self

    def run_filtered(self, path: Iterable[Executed], traced: range) -> "Tracer":
        """As with an address filter."""
        for executed in path:
            if executed.address in traced and executed.to in traced:
                self.run([executed])
            elif executed.address in traced:
                self.run([executed._replace(kind=PLAIN)])
                self.put(self.with_address(TIP_PGD, executed.to))
                self.is_enabled = False
        return self

    def finish(self) -> bytes:
        self.flush()
        return bytes(self.data)


def switch(pid: int, tid: int, time: int, cpu: int = 0, out: bool = False) -> bytes:
    return bytes(record(14, struct.pack("<iiQQQ", pid, tid, time, cpu, 1), SWITCH_OUT * out))


def new_thread(pid: int, tid: int, time: int) -> bytes:
    return side_band(7, struct.pack("<4iQ", pid, pid, tid, pid, time), pid, time)


def piece(data: bytes, cpu: int = 0, offset: int = 0, tid: int = -1, stream: int = 0) -> bytes:
    """Of a CPU's stream; or with `cpu` -1, of a thread's."""
    data += bytes(-len(data) % 8)
    head = struct.pack("<QQQIiiI", len(data), offset, START, max(cpu, stream), tid, cpu, 0)
    return bytes(record(71, head) + data)


def write_pt(
    *records: bytes,
    settings: Settings = Settings(),
    per_cpu: bool = True,
    snapshots: bool = False,
    kernel: bool = False,
) -> str:
    fields = IP | TID | TIME | CPU | IDENTIFIER
    event = bytearray(perf_data.attr(PMU_TYPE, settings.config(), sample_type=fields))
    flags = perf_data.SAMPLE_ID_ALL | CONTEXT_SWITCH | (0 if kernel else EXCLUDE_KERNEL)
    struct.pack_into("<Q", event, 40, flags)
    clock, switches_of_tasks = (0, 1, 0), 2
    info = [1, PMU_TYPE, *clock, True, TSC_BIT, NORETCOMP_BIT, switches_of_tasks * per_cpu]
    info += [snapshots, per_cpu, MTC_BIT, MTC_PERIOD_BITS, TICKS_PER_CRYSTAL_TICK, 1]
    info += [CYC_BIT, BUS_RATIO, 0]
    cpuid = "GenuineIntel,6,143,8"
    return write_tracer_file(
        bytes(event), records, pmu="intel_pt", arch="x86_64", cpuid=cpuid, clock=clock, info=info
    )
