"""The values that the virtual PMUs produce, for tests to compare with. See module/."""

import struct

# Events for each nanosecond on a counter, in user and kernel mode alike. Generic cache events
# count like cache-references and cache-misses, and raw codes not listed here at 0.1.
RATES = {
    "cycles": 1.0,  # r003c, and cpu/busy-time/, which is scaled to milliseconds
    "instructions": 2.0,  # r00c0
    "ref-cycles": 0.8,  # r0300
    "branches": 0.4,  # r00c4
    "branch-misses": 0.02,  # r00c5
    "cache-references": 0.05,  # r4f2e
    "cache-misses": 0.005,  # r412e
    "r01cd": 0.5,  # cpu/mem-loads/, with ldlat=
    "r82d0": 0.25,  # cpu/mem-stores/
    "r01c6": 0.2,  # with frontend=
    "r01b7": 0.01,  # with offcore_rsp=
    "slots": 6.0,  # r0400
    "topdown-retiring": 1.5,  # r8000
    "topdown-bad-spec": 0.3,  # r8100
    "topdown-fe-bound": 0.6,  # r8200
    "topdown-be-bound": 3.6,  # r8300
    "topdown-heavy-ops": 0.12,  # r8400
    "topdown-br-mispredict": 0.24,  # r8500
    "topdown-fetch-lat": 0.3,  # r8600
    "topdown-mem-bound": 2.7,  # r8700
    "mem-loads-aux": 0.03,  # r8203
}

# Precise samples of mem-loads and mem-stores take these in turn: offset from data_address, level
# and latency.
MEMORY_ACCESSES = [(0, "L1", 5), (64, "L1", 5), (128, "L3", 40), (192, "RAM", 200)]

# Entry i of a branch stack takes i + 1 cycles, and every fourth is mispredicted.
MISPREDICTED_SHARE = 0.25

AUX_TAG = 0xA5
PER_THREAD = 0xFF


def aux_pattern(cpu: int, start: int, size: int) -> bytes:
    """`size` bytes of one AUX buffer's stream, from the position `start`."""
    numbers = range(start // 8, (start + size) // 8 + 1)
    words = struct.pack(f"<{len(numbers)}Q", *(AUX_TAG << 56 | cpu << 48 | n for n in numbers))
    return words[start % 8 :][:size]


def locate_aux(data: bytes) -> tuple[int, int]:
    """The CPU and position of an unbroken piece of a stream. Anything else is an error."""
    for skipped in range(8):
        word = int.from_bytes(data[skipped : skipped + 8], "little")
        cpu, start = word >> 48 & 0xFF, word % 2**48 * 8 - skipped
        if word >> 56 == AUX_TAG and start >= 0 and data == aux_pattern(cpu, start, len(data)):
            return cpu, start
    raise ValueError(f"{len(data)} bytes, from {data[:16].hex()}, are no piece of the AUX pattern")
