"""Builds binaries in the ways that toolchains and distributions do, and asks pmrec about them."""

import functools
import json
import re
import shutil
from pathlib import Path

import pytest

import perf_data
from harness import SCRATCH, need_program, pmrec, pmrec_json, run, workload

COMPILERS = ["gcc", "clang"]
LINKERS = ["bfd", "gold", "lld", "mold"]
LOAD_ADDRESS = 0x10000000


@functools.cache
def can_build(compiler, *flags):
    command = [need_program(compiler), "-xc", "-", "-o", SCRATCH / "probe", *flags]
    return run(*command, input="int main(void) { return 0; }", status=None).returncode == 0


def build(source, *flags, compiler="gcc", linker=None):
    """Like harness.workload(), but skips if the toolchain cannot link in that way."""
    flags = (*flags, f"-fuse-ld={linker}") if linker else flags
    unusual = [flag for flag in flags if flag.startswith(("-fuse-ld", "-static", "-m32"))]
    if unusual and not can_build(compiler, *unusual):
        pytest.skip(f"{compiler} cannot link with {' '.join(unusual)}")
    return workload(source, *flags, compiler=compiler)


def copy(program, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(program, path)).resolve()


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def build_id_path(binary, folder):
    identity = build_id(binary)
    return Path(folder, ".build-id", identity[:2], identity[2:] + ".debug")


def split_off_debug_file(binary, path, *options):
    """Strips `binary`, and keeps what it loses at `path`."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", *options, binary, path)
    run("strip", binary)


def code_sections(binary):
    """The address, file offset and size of each section of code, by name."""
    pattern = r"\] (\S+) +PROGBITS +(\w+) (\w+) (\w+) \w+ +AX"
    found = re.findall(pattern, run("readelf", "-SW", binary).stdout)
    return {name: [int(number, 16) for number in numbers] for name, *numbers in found}


def survey(binary, most=3000):
    """Makes a recording with samples spread over a binary's code. Returns their addresses."""
    sections = code_sections(binary).values()
    step = sum(size for _, _, size in sections) // most + 1
    places = [(at + i, offset + i) for at, offset, size in sections for i in range(0, size, step)]
    samples = [perf_data.sample(LOAD_ADDRESS + at, time=i) for i, (_, at) in enumerate(places, 1)]
    mapping = perf_data.mmap(str(binary), LOAD_ADDRESS, Path(binary).stat().st_size)
    perf_data.write_pipe(perf_data.comm("survey"), mapping, *samples)
    pmrec("import", "-i", "perf.data", "-o", "trace.pmr")
    return [address for address, _ in places]


def surveyed_names(binary, most=3000):
    """The function that pmrec gives each address."""
    addresses = survey(binary, most)
    samples = pmrec_json("script", "-F", "ip,sym")
    return dict(zip(addresses, (sample["symbol"] for sample in samples), strict=True))


def source_chains(*options, **keywords):
    """For each sample, the function, file and line of each inlined call; and the warnings."""
    command = ["script", "--format", "json", "--inline", "-F", "ip,sym,srcline", *options]
    result = pmrec(*command, **keywords)
    chains = [
        [(call["symbol"], Path(call["file"] or "").name, call["line"]) for call in sample["stack"]]
        for sample in json.loads(result.stdout)
    ]
    return chains, result.stderr


def record(*command, options=(), **keywords):
    return pmrec("record", "-q", "-e", "cpu-clock:u", *options, "--", *command, **keywords)


def stacks(*trace, dso=None):
    """Each sample's functions from the outermost on, joined by ";", and how its stack ends."""
    samples = pmrec_json("script", "--no-inline", "-F", "ip,sym,dso", *trace)
    return [
        (";".join(call["symbol"] for call in reversed(sample["stack"])), sample["stack_end"])
        for sample in samples
        if dso in (None, sample["dso"])
    ]


def record_stacks(*command, **keywords):
    record(*command, options=["-g"], **keywords)
    return stacks()


def assert_stacks(found, leaf, pattern, end="complete"):
    """There are samples in `leaf`, and every one has the expected callers and end."""
    chosen = [(stack, how) for stack, how in found if stack.split(";")[-1] == leaf]
    assert chosen, set(found)
    for stack, how in set(chosen):
        assert re.search(pattern, stack) and how == end, (stack, how)


# For each case of workloads/stacks.c, the stack of leaf() and how it ends.
STACK_CASES = {
    "recursion": (r"^_start;.*main;(recurse;){200}leaf$", "complete"),
    "deep": (r"^(descend;){10,17}leaf$", "cut_by_snapshot"),
    "signal": (r"^_start;.*main;signalled;.*;handler;leaf$", "complete"),
    "thread": (r";in_thread;leaf$", "complete"),
    "noreturn": (r"^_start;.*main;ends_with_a_call;never_returns;leaf$", "complete"),
    "bare": (r"^_start;.*main;calls_bare;bare;leaf$", "guessed"),
}


def assert_short_calls_are_whole(found):
    """For the case "short": wherever a call is stopped, no caller is skipped or made up."""
    chosen = [(stack, end) for stack, end in found if "random" in stack or "clock_get" in stack]
    assert len({stack for stack, _ in chosen}) > 2
    # The clock is also read by repeat() itself, whose first call of it is bound lazily.
    pattern = r"_start;.*main;repeat;(short_calls;|[^;]*(clock_get|_dl_|ld-linux))"
    for stack, end in set(chosen):
        assert re.match(pattern, stack) and not re.search(r";(\w+);\1;", stack), stack
        # The arm64 kernel builds its vdso without unwind information.
        assert end == "complete" or (end == "guessed" and "__kernel_" in stack), (stack, end)
