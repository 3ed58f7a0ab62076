"""Makes CoreSight streams whose answer is known, and perf.data files that hold them.

emulate() has QEMU list each instruction of an arm64 program. A Unit then plays the CPU's ETM or
ETE, and frames() a sink that several share. One instruction takes one tick.
"""

import random
import re
import struct
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import perf_data
from arm_traces import TIME_ZERO, aux_record, piece, write_perf_data
from perf_data import USER, padded
from pt_traces import CALL, CONDITIONAL, INDIRECT_CALL, INDIRECT_JUMP, JUMP, PLAIN, RETURN, SYSCALL
from pt_traces import COMM_EXEC, Executed, Mapping, Run, build_id
from tracer_files import PMU_TYPE, side_band

BASE = 0x400000
START = 1000
ALIGNMENT, TRACE_INFO = bytes(11) + b"\x80", b"\x01\x01\x00"
SYNC = ALIGNMENT + TRACE_INFO
TRACE_ON, OVERFLOW = b"\x04", b"\x00\x05"
EXCEPTION_CALL, EXCEPTION_IRQ = 2, 14
TRUNCATED, COLLISION, RAW = 1, 8, 0x100
# Each kind of A64 instruction has these bits under this mask.
OPCODES = [
    (0xFC000000, 0x14000000, JUMP),
    (0xFC000000, 0x94000000, CALL),
    (0xFF000000, 0x54000000, CONDITIONAL),
    (0x7C000000, 0x34000000, CONDITIONAL),
    (0xFFFFFC1F, 0xD61F0000, INDIRECT_JUMP),
    (0xFFFFFC1F, 0xD63F0000, INDIRECT_CALL),
    (0xFFFFFC1F, 0xD65F0000, RETURN),
    (0xFFE0001F, 0xD4000001, SYSCALL),
]


def emulate(qemu: str, program: Path, *arguments: str) -> Run:
    """The program must be static, and so lie at BASE."""
    options = ["-cpu", "cortex-a57", "-d", "exec,nochain"]
    settings = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}
    command = [qemu, *options, str(program), *arguments]
    log = subprocess.run(command, env=settings, check=True, capture_output=True, text=True).stderr
    places = [int(address, 16) for address in re.findall(r"^Trace .*? \[\w+/(\w+)/", log, re.M)]
    code = program.read_bytes()
    kinds = {}
    for address in set(places):
        (word,) = struct.unpack_from("<I", code, address - BASE)
        kinds[address] = next((kind for mask, bits, kind in OPCODES if word & mask == bits), PLAIN)
    path = [Executed(at, kinds[at], to, at + 4) for at, to in zip(places, [*places[1:], 0])]
    return Run(program, path, [Mapping(BASE, BASE + len(code), 0, str(program))])


def mapped(ran: Run, pid: int, name: str, start: int = BASE) -> bytes:
    """The kernel's records of a process that runs the program."""
    path, time = str(ran.program), TIME_ZERO + 1
    body = struct.pack("<iiQQQ", pid, pid, start, ran.mappings[0].end - BASE, 0) + padded(path)
    comm = struct.pack("<ii", pid, pid) + padded(name)
    records = side_band(3, comm, pid, time, misc=COMM_EXEC)
    records += perf_data.build_id(path, build_id(path), USER)
    return bytes(records + side_band(1, body, pid, time, misc=USER))


@dataclass
class Settings:
    ete: bool = False
    timestamps: bool = True
    # Whether the timestamps are of the counter that the kernel uses.
    kernel_time: bool = True
    context: bool = True
    return_stack: bool = False
    sync_bytes: int = 1024
    # As real units do, it puts atoms between the packets of a sync point.
    interleaves: bool = False
    speculation: int = 0

    def config(self) -> int:
        context = 1 << 15 if self.ete else 1 << 14
        return self.timestamps << 28 | self.return_stack << 29 | self.context * context

    def registers(self, cpu: int) -> list[int]:
        """As perf describes a unit. The ETE's kernel runs at EL2."""
        context = 0x8080 if self.ete else 0x40
        setup = self.timestamps << 11 | self.return_stack << 12 | self.context * context
        if self.ete:
            fixed = [0x28000EA1, 0x4100FFF0, 0xC0001088, self.speculation, 0xCC, 0x47705A13]
        else:
            fixed = [0x28000EA1, 0x4100F422, 0x20001088, self.speculation, 0x8C]
        words = [setup, 0x10 + 2 * cpu, *fixed, 1 if self.kernel_time else 2]
        return [0x5050505050505050 if self.ete else 0x4040404040404040, cpu, len(words), *words]


def long_address(address: int) -> bytes:
    return bytes([address >> 2 & 0x7F, address >> 9 & 0x7F]) + (address >> 16).to_bytes(6, "little")


class Unit:
    """One CPU's packets, from when the kernel starts it. `time` is its clock."""

    def __init__(self, settings: Settings = Settings(), tid: int = 7, time: int = START) -> None:
        self.settings, self.tid, self.time = settings, tid, time
        self.data = bytearray(SYNC)
        self.is_on = False
        self.synced_at = self.last_address = 0
        self.atoms: list[bool] = []
        self.returns: list[int] = []

    def put(self, data: bytes = b"") -> None:
        """Atoms say which way branches went. A packet has one or three, the oldest lowest."""
        while self.atoms:
            count = 3 if len(self.atoms) >= 3 else 1
            bits = sum(taken << i for i, taken in enumerate(self.atoms[:count]))
            self.data.append((0xF8 if count == 3 else 0xF6) | bits)
            del self.atoms[:count]
        self.data += data

    def put_timestamp(self) -> None:
        if self.settings.timestamps:
            groups = [self.time >> 7 * i & 0x7F | 0x80 for i in range(8)]
            self.put(bytes([0x02, *groups, self.time >> 56]))

    def address(self, address: int) -> bytes:
        is_near, self.last_address = not (address ^ self.last_address) >> 17, address
        short = bytes([0x95, address >> 2 & 0x7F | 0x80, address >> 9 & 0xFF])
        return short if is_near else b"\x9d" + long_address(address)

    def put_place(self, address: int) -> None:
        """An address with its context: 64-bit, non-secure, the exception level and the thread."""
        level = (address >> 63) * (2 if self.settings.ete else 1)
        has_tid = self.settings.context * (0x40 if self.settings.ete else 0x80)
        context = bytes([0x30 | has_tid | level]) + struct.pack("<I", self.tid)[: has_tid and 4]
        self.put(b"\x85" + long_address(address) + context)
        self.last_address = address
        self.put_timestamp()

    def sync(self) -> None:
        self.put(SYNC)
        self.synced_at, self.returns = len(self.data), []

    def exception(self, address: int, kind: int = EXCEPTION_IRQ) -> "Unit":
        """Control goes to the kernel, which is to return to this address."""
        if self.is_on:
            self.put(bytes([0x06, kind << 1 | 1]) + self.address(address))
            self.put_timestamp()
        self.is_on = False
        return self

    def enter_kernel(self, address: int, kind: int, vector: int) -> None:
        """As exception(), for a kernel that is traced."""
        self.exception(address, kind).is_on = True
        self.put_place(vector)

    def leave_kernel(self, to: int) -> None:
        self.time += 1
        self.atoms.append(True)
        self.put(b"" if self.settings.ete else b"\x07")
        self.put_place(to)

    def overflow(self) -> "Unit":
        self.put(OVERFLOW)
        self.sync()
        self.is_on = False
        return self

    def put_branch(self, kind: int, to: int, after: int) -> None:
        is_due = len(self.data) - self.synced_at >= self.settings.sync_bytes
        if is_due and self.settings.interleaves and kind == CONDITIONAL:
            early, late = (SYNC, b"") if len(self.data) % 2 else (ALIGNMENT, TRACE_INFO)
            self.put(early + bytes([0xF6 | (to != after)]) + late)
            self.synced_at = len(self.data)
            self.put_place(to)
            return
        self.atoms.append(kind != CONDITIONAL or to != after)
        is_indirect = kind in (INDIRECT_CALL, INDIRECT_JUMP, RETURN)
        if kind == RETURN and self.settings.return_stack and self.returns[-1:] == [to]:
            self.returns.pop()
            return
        if is_indirect:
            self.put(self.address(to))
        if kind in (CALL, INDIRECT_CALL):
            self.returns = [*self.returns[-14:], after]
        if kind in (CALL, INDIRECT_CALL, RETURN):
            self.put_timestamp()
        if is_due and not self.settings.interleaves:
            self.sync()
            self.put_place(to)

    def run(self, path: Iterable[Executed]) -> "Unit":
        for address, kind, to, after in path:
            if not self.is_on:
                self.put(TRACE_ON)
                self.put_place(address)
                self.is_on, self.returns = True, []
            self.time += 1
            if kind == SYSCALL:
                self.exception(after, EXCEPTION_CALL)
            elif kind != PLAIN:
                self.put_branch(kind, to, after)
        return self

    def finish(self) -> bytes:
        self.put()
        return bytes(self.data)


def frames(runs: Iterable[tuple[int, bytes]]) -> bytes:
    """Packs runs of bytes, each with its trace id, as a shared sink does."""
    items = [(trace_id, byte) for trace_id, data in runs for byte in data]
    items += [(0, 0)] * 32
    packed, current, at = bytearray(), -1, 0
    while items[at][0]:
        frame = bytearray(16)
        for slot in range(8):
            (owner, byte), following = items[at], items[at + 1][0]
            if owner != current or (slot < 7 and following != owner):
                # A change of id. Its bit says that one more byte of the old id follows.
                is_late = owner == current
                current = following if is_late else owner
                frame[2 * slot], bit = current << 1 | 1, is_late
            else:
                frame[2 * slot], bit = byte & 0xFE, bool(byte & 1)
                at += 1
            frame[15] |= bit << slot
            if slot < 7:
                frame[2 * slot + 1] = items[at][1]
                at += 1
        packed += frame
    return bytes(packed)


def fragments(parts: Sequence[tuple[bytes, int, int]], cpu: int = 0) -> bytes:
    """A buffer's records, from each fragment's data, flags and time."""
    records, offset = b"", 0
    for data, flags, time in parts:
        records += aux_record(offset, len(data), flags, cpu, time)
        offset += len(data)
    return bytes(records + piece(b"".join(data for data, _, _ in parts), cpu))


def write_etm(*records: bytes, settings: Settings = Settings(), snapshots: bool = False) -> str:
    info = [3, 1, PMU_TYPE << 32 | 2, snapshots, *settings.registers(0), *settings.registers(1)]
    return str(write_perf_data("cs_etm", info, *records, config=settings.config()))


def noise(ran: Run, seed: int, count: int) -> bytes:
    """Short runs of any packets and bytes, each after a sync point and a place in the code."""
    chance, unit = random.Random(seed), Unit()
    for _ in range(count):
        unit.sync()
        unit.put_place(chance.choice(ran.path).address)
        for _ in range(chance.randrange(12)):
            address = unit.address(chance.choice(ran.path).address)
            exception = bytes([0x06, chance.randrange(128)])
            few = bytes([chance.randrange(0x40), chance.randrange(4)])
            unit.put(chance.choice([address, exception, few, chance.randbytes(1), b"\xf7"]))
        unit.put(chance.choice([b"", bytes(8)]))
    return unit.finish()
