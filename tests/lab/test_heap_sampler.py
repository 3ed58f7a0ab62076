"""The heap sampler on arm64, where it saves other registers and makes other system calls."""

from pathlib import Path

import builds
from harness import pmrec, run
from heaps import MIB, amounts, heap_program


def test_allocations_and_their_stacks(arm64):
    def library(name):
        return Path(run(builds.ARM64_COMPILER, f"-print-file-name={name}").stdout.strip()).read_bytes()

    program = heap_program(compiler=builds.ARM64_COMPILER)
    files = {f"/lib/{name}": library(name) for name in ("ld-linux-aarch64.so.1", "libc.so.6")}
    step = arm64.run(
        f"pmrec record -e cpu-clock:u --heap=1 {program} tasks",
        user="nobody",
        files=files | {str(program): program.read_bytes()},
    )
    found = amounts(step / "trace.pmr")
    assert found["alloc-count"]["in_thread"] == 4004
    assert (found["live-bytes"]["leak"], found["live-bytes"]["in_thread"]) == (3000, 0)
    assert found["peak-bytes"]["spike"] == MIB
    folded = pmrec("export", "--format", "folded", "-e", "alloc-count", step / "trace.pmr").stdout
    assert "allocate_in_thread;in_thread 4000\n" in folded and "[cut" not in folded
