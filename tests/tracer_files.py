"""Writes the perf.data files of hardware tracers, with the description that perf needs of them."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

from perf_data import record

PMU_TYPE, CPU = 9, 128
FEATURE_ARCH, FEATURE_NRCPUS, FEATURE_CPUID, FEATURE_PMU_MAPPINGS = 6, 7, 9, 16


def side_band(kind: int, body: bytes, pid: int, time: int, cpu: int = 0, misc: int = 0) -> bytes:
    return bytes(record(kind, body + struct.pack("<iiQQQ", pid, pid, time, cpu, 1), misc))


def feature(*parts: str | int) -> bytes:
    def string(text: str) -> bytes:
        return struct.pack("<I", 64) + text.encode().ljust(64, b"\0")

    return b"".join(string(p) if isinstance(p, str) else struct.pack("<I", p) for p in parts)


def write_tracer_file(
    attr: bytes,
    records: Iterable[bytes],
    *,
    pmu: str,
    arch: str,
    cpuid: str,
    clock: Sequence[int],
    info: Sequence[int],
) -> str:
    """`clock` is a shift, a multiplier and a zero. `info` are the words of AUXTRACE_INFO."""
    features = {
        FEATURE_ARCH: feature(arch),
        FEATURE_NRCPUS: feature(2, 2),
        FEATURE_CPUID: feature(cpuid),
        FEATURE_PMU_MAPPINGS: feature(1, PMU_TYPE, pmu),
    }
    data = record(79, struct.pack("<5Q2B6x", *clock, 0, 0, 1, 0))
    data += record(70, struct.pack(f"<{len(info)}Q", *info)) + b"".join(records)
    # perf needs an id for the event. It lies between the header and the attr.
    entry = attr + struct.pack("<QQ", 104, 8)
    sections = (112, len(entry), 112 + len(entry), len(data), 0, 0)
    bits = sum(1 << number for number in features)
    header = struct.pack("<8s9Q24xQ", b"PERFILE2", 104, len(entry), *sections, bits, 1)
    data = header + entry + data
    position = len(data) + 16 * len(features)
    for content in features.values():
        data += struct.pack("<QQ", position, len(content))
        position += len(content)
    Path("perf.data").write_bytes(data + b"".join(features.values()))
    return "perf.data"
