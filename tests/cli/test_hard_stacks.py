"""Stacks that take more than call frame information: they are whole, or cut, and never invented."""

import platform
import re
import struct
from pathlib import Path

import pytest

import perf_data
from binaries import LINKERS, assert_stacks, build, code_sections
from binaries import copy, record, record_stacks, stacks
from harness import WORKLOADS, need_feature, need_program, run, workload

pytestmark = pytest.mark.usefixtures("perf_events")

FRAME_POINTERS = "-fno-omit-frame-pointer"
only_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="this runs only on x86")


@pytest.mark.parametrize(
    "case, callers", [("deep", "(recurse;){60}"), ("buffer", "with_buffer;")], ids=["deep", "buffer"]
)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_frame_pointers_lead_on_beyond_the_snapshot(compiler, case, callers):
    found = record_stacks(build("hard_stacks.c", FRAME_POINTERS, compiler=compiler), case)
    assert_stacks(found, "leaf", f"^[^;]+;main;{callers}leaf$")


@only_on_x86
def test_without_them_a_deep_stack_stays_cut():
    found = record_stacks(build("hard_stacks.c", "-fomit-frame-pointer"), "deep")
    assert_stacks(found, "leaf", r"^(recurse;){30,34}leaf$", "cut_by_snapshot")


@pytest.mark.parametrize(
    "kind, root", [("ucontext", "[^;]+;"), ("boost", "[^;]+;"), ("null", "")], ids=lambda it: it
)
def test_a_coroutines_entry_is_a_root(kind, root):
    program = build("coroutines.c", "-DWITH_BOOST", "-lboost_context")
    assert_stacks(record_stacks(program, kind), "leaf", f"^{root}busy;leaf$")


@only_on_x86
def test_a_search_follows_a_tail_call_and_passes_over_stale_addresses():
    found = record_stacks(build("hard_stacks.c"), "tail")
    assert_stacks(found, "leaf", r"^_start;.*main;calls_opaque;opaque;leaf$", "guessed")


@only_on_x86
def test_a_caller_that_cannot_be_shown_to_be_one_is_left_out():
    found = record_stacks(build("hard_stacks.c"), "indirect")
    assert_stacks(found, "leaf", r"^opaque;leaf$", "cut_without_rule")


def musl_program(linking):
    flags = [] if linking == "dynamic" else ["-static"]
    program = copy(workload("hard_stacks.c", *flags, compiler="musl-gcc"), "program")
    bare = ["--strip-all", "-K", "sort_numbers", "-K", "compare", "-K", "leaf"]
    run("strip", *(bare if linking == "stripped" else ["--strip-debug"]), program)
    return program


@only_on_x86
@pytest.mark.parametrize("linking", ["static", "stripped", "dynamic"])
def test_musls_start_up_is_a_root(linking):
    flags = [] if linking == "dynamic" else ["-static"]
    program = copy(workload("stacks.c", *flags, compiler="musl-gcc"), "program")
    if linking == "stripped":
        run("strip", "--strip-all", "-K", "leaf", program)
    assert_stacks(record_stacks(program, "noreturn"), "leaf", r"^([^;]+;){5}leaf$")
    assert_stacks(record_stacks(program, "thread"), "leaf", r"^([^;]+;){3}leaf$")


@only_on_x86
@pytest.mark.parametrize("case", ["sort", "thread"])
@pytest.mark.parametrize("linking", ["static", "stripped", "dynamic"])
def test_stacks_lead_through_musl(linking, case):
    need_feature("zydis")
    found = record_stacks(musl_program(linking), case)
    whole = [stack for stack, end in found if "sort_numbers" in stack and not end.startswith("cut")]
    assert len(whole) > 0.9 * len(found)
    assert all(re.match(r"([^;]+;){2,3}sort_numbers", stack) for stack in whole)


def test_openssls_vector_code():
    found = record_stacks(build("digest.c", "-lcrypto"))
    inside = [stack for stack, _ in found if "libcrypto" in stack.split(";")[-1]]
    assert inside and all(re.match(r"_start;.*(main|exit|_dl_)|_dl_start", it) for it in inside)


@pytest.mark.parametrize("linker", LINKERS)
def test_debug_frame_with_entries_of_discarded_functions(linker):
    # Each is larger than all the code that stays, which its entry then covers.
    body = '{ __asm__(".fill 20000"); }'
    Path("unused.c").write_text("".join(f"void unused{i}(void) {body}" for i in range(3)))
    flags = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fomit-frame-pointer"]
    flags += ["-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}", "-O2", "-g"]
    sources = [f"-I{WORKLOADS.parent.parent}", "-D_GNU_SOURCE", "unused.c", WORKLOADS / "stacks.c"]
    run("gcc", *flags, *sources, "-o", "program")
    found = record_stacks("./program", "recursion")
    assert_stacks(found, "leaf", r"^_start;.*main;(recurse;){200}leaf$")


LAYOUTS = [
    *((linker, options) for linker in LINKERS for options in ("lazy", "now")),
    *((linker, f"ibt{binding}") for linker in ("bfd", "mold") for binding in ("plt", "plt,-z,now")),
    ("lld", "force-ibt"),
    ("lld", "retpolineplt"),
    ("lld", "retpolineplt,-z,now"),
]


@only_on_x86
@pytest.mark.parametrize("linker, options", LAYOUTS)
def test_every_layout_of_stubs(linker, options):
    program = build("stubs.c", "-fcf-protection", f"-Wl,-z,{options}", linker=linker)
    record(program, options=["-g", "-F", "9973"], env={"LD_BIND_NOT": 1})
    in_stubs = [it for it in stacks() if re.search(r"plt$|;stubs\+0x\w+$", it[0])]
    assert any(stack.endswith(";labs@plt") for stack, _ in in_stubs)
    for stack, end in in_stubs:
        assert re.search(r"(main|call_stubs|__do_global_dtors_aux);\S*plt$", stack), stack
        assert end == "complete" or "__do_global" in stack


@pytest.mark.parametrize("length", [128, 512])
def test_a_frame_with_sve_vectors(length):
    flags = ["-static", "-march=armv8-a+sve", "-fomit-frame-pointer"]
    program = workload("vectors.c", *flags, compiler="aarch64-linux-gnu-gcc")
    assert "bregx: 46" in run("aarch64-linux-gnu-readelf", "-wf", program).stdout
    cpu = f"max,sve{length}=on,sve-default-vector-length={length // 8}"
    written = run(need_program("qemu-aarch64"), "-cpu", cpu, program, text=False).stdout
    registers, stack = written[: 34 * 8], written[34 * 8 :][:8192]
    stack += bytes(-len(stack) % 8)
    address, offset, _ = code_sections(program)[".text"]
    size = struct.pack("<Q", len(stack))
    sampled = registers[32 * 8 : 33 * 8] + struct.pack("<iiQQ", 1, 1, 100, 2)
    regs_user, stack_user = 1 << 12, 1 << 13
    fields = perf_data.IP | perf_data.TID | perf_data.TIME | regs_user | stack_user
    event = bytearray(perf_data.attr(sample_type=fields))
    struct.pack_into("<QI", event, 80, (1 << 33) - 1 | 1 << 46, len(stack))
    architecture = struct.pack("<QI", 6, 8) + b"aarch64\0"
    perf_data.write_pipe(
        perf_data.record(80, architecture + bytes(4)),
        perf_data.mmap(str(program), address - offset, program.stat().st_size),
        perf_data.record(9, sampled + registers + size + stack + size, perf_data.USER),
        event=bytes(event),
    )
    assert_stacks(stacks("perf.data"), "sample", r"^_start;.*main;with_vectors;sample$")
