"""Samples get the name of the function that ran, or none: never another's."""

import bisect
import http.server
import lzma
import os
import re
import shutil
import threading
from pathlib import Path

import pytest

from binaries import (
    COMPILERS,
    LINKERS,
    build,
    build_id,
    build_id_path,
    can_build,
    code_sections,
    copy,
    record,
    split_off_debug_file,
    surveyed_names,
)
from harness import need_feature, need_program, need_root, pmrec, report, run, shares

BOTH = {"three_quarters", "one_quarter"}
RENAMED = ("-Dthree_quarters=never_ran", "-Done_quarter=nor_this")


def names(*options, **keywords):
    return set(shares(*options, **keywords))


def sized_functions(binary):
    lines = [line.split() for line in run("nm", "-S", "--defined-only", binary).stdout.splitlines()]
    return {w[3]: (int(w[0], 16), int(w[1], 16)) for w in lines if len(w) == 4 and w[2] in "tTW"}


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("linker", LINKERS)
def test_every_kind_of_symbol(compiler, linker):
    program = build("symbol_kinds.c", compiler=compiler, linker=linker)
    found = {at: name.split("@0x")[0] for at, name in surveyed_names(program).items()}
    functions = sized_functions(program)
    preferred = {"__internal_name": "public_name", "dispatched": "resolver"}
    for name, (start, size) in functions.items():
        if size and not re.search(r"\$|^_start$", name):
            assert found[start] == found[start + size - 1] == preferred.get(name, name)
    start = functions["before_gap"][0]
    assert re.fullmatch(r"symbol_kinds\+0x\w+", found[start + 8])
    in_assembly = [found[start + offset] for offset in range(16, 56, 8)]
    assert in_assembly == ["outer", "inner", "outer", "label", "after_label"]
    assert compiler != "gcc" or "with_cold_part.cold" in found.values()

    calls = run("objdump", "-d", "--disassemble=main", program).stdout
    assert "dispatched@plt" in {found.get(int(at, 16)) for at in re.findall(r"\s(\w+) <", calls)}
    calls = run("objdump", "-d", program).stdout.split("<with_cold_part>:")[1]
    assert "strlen@plt" in {found.get(int(at, 16)) for at in re.findall(r"\s(\w+) <", calls)}
    assert {".plt", "puts@plt", "abort@plt"} < set(found.values())


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("aarch64-linux-gnu-gcc", ()),
        ("aarch64-linux-gnu-gcc", ("-mbranch-protection=standard", "-Wl,-z,pac-plt")),
        ("i686-linux-gnu-gcc", ()),
        ("gcc", ("-fcf-protection", "-Wl,-z,ibtplt,-z,now")),
    ],
    ids=str,
)
def test_stubs_are_those_that_objdump_names(compiler, flags):
    if not can_build(compiler, *flags):
        pytest.skip(f"{compiler} cannot link with {flags}")
    program = build("split.c", *flags, compiler=compiler)
    listing = run(compiler.replace("gcc", "objdump"), "-d", program).stdout
    stubs = {int(at, 16): name for at, name in re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M)}
    assert stubs and stubs.items() <= surveyed_names(program).items()


@pytest.mark.parametrize(
    "linker, flags",
    [
        *((linker, ()) for linker in LINKERS),
        *((linker, ("-no-pie",)) for linker in LINKERS),
        ("bfd", ("-static",)),
        ("lld", ("-static-pie",)),
        ("bfd", ("-Wl,-z,max-page-size=0x200000,-z,noseparate-code",)),
        ("lld", ("-no-pie", "-Wl,--section-start=.text=0x7654320")),
    ],
    ids=str,
)
def test_any_layout_with_only_the_debug_file_left(perf_events, linker, flags):
    program = copy(build("split.c", "-Wl,--build-id", *flags, linker=linker), "split")
    split_off_debug_file(program, build_id_path(program, "debug"))
    record(program, 40)
    assert not BOTH & names()
    assert BOTH <= names("--debug-dir", "debug")
    lines = report("--sort", "symbol,srcline", "--debug-dir", "debug")
    program.unlink()
    assert report("--sort", "symbol,srcline", "--debug-dir", "debug") == lines


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_rebuilt_binary_gives_neither_names_nor_lines(perf_events, identity):
    flag = f"-Wl,--build-id={identity}"
    program = copy(build("split.c", flag), "split")
    record(program, 40)
    assert "spin.h" in shares(key="srcfile")
    program.write_bytes(build("split.c", flag, *RENAMED).read_bytes())
    assert BOTH <= names()
    result = pmrec("report", "--sort", "srcline")
    assert "spin.h" not in result.stdout
    assert "another build" in result.stdout + result.stderr


def test_a_stripped_binary_is_grouped_by_unwind_table_function(perf_events):
    original = build("split.c")
    run("strip", "-o", "split", original)
    record("./split", 60)
    address, offset, _ = code_sections(original)[".text"]
    starts = {sized_functions(original)[name][0] - address + offset for name in BOTH}
    assert {f"split+{start:#x}" for start in starts} <= names()
    result = pmrec("report")
    assert "--debug-dir" in result.stdout + result.stderr


def ship_with_link(program, path):
    split_off_debug_file(program, path)
    run("objcopy", f"--add-gnu-debuglink={path}", program)
    return []


def ship_with_mini_debug_info(program, _):
    split_off_debug_file(program, "mini", "--strip-debug")
    Path("mini.xz").write_bytes(lzma.compress(Path("mini").read_bytes()))
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", program)
    return []


def ship_with_eu_strip(program, path):
    run(need_program("eu-strip"), "-f", path, program)
    return []


def ship_unstripped_copy(program, path):
    copy(program, path)
    run("strip", program)
    return ["--debug-dir", "debug"]


def ship_in_symfs(program, _):
    split_off_debug_file(program, build_id_path(program, "root/usr/lib/debug"))
    return ["--symfs", "root"]


def ship_without_section_headers(program, path):
    copy(program, path)
    run(need_program("llvm-objcopy"), "--strip-sections", program)
    return ["--debug-dir", "debug"]


@pytest.mark.parametrize(
    "ship, path, identity",
    [
        (ship_with_link, "split.dbg", "sha1"),
        (ship_with_link, ".debug/split.dbg", "none"),
        (ship_with_mini_debug_info, "", "sha1"),
        (ship_with_eu_strip, "symbols", "sha1"),
        (ship_unstripped_copy, "debug/any/name", "sha1"),
        (ship_in_symfs, "", "sha1"),
        (ship_without_section_headers, "debug/split", "sha1"),
    ],
)
def test_symbols_shipped_elsewhere(perf_events, ship, path, identity):
    program = copy(build("split.c", f"-Wl,--build-id={identity}"), "split")
    options = ship(program, path)
    record(program, 40)
    assert BOTH <= names(*options)


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_debug_file_of_another_build_is_refused(perf_events, identity):
    flag = f"-Wl,--build-id={identity}"
    program = copy(build("split.c", flag), "split")
    ship_with_link(program, "split.dbg")
    split_off_debug_file(copy(build("split.c", flag, *RENAMED), "other"), "split.dbg")
    record(program, 40)
    result = pmrec("report")
    assert "never_ran" not in result.stdout
    assert "split.dbg is from another build" in result.stdout + result.stderr


def test_candidates_without_content_are_passed_over(perf_events):
    program = copy(build("split.c", "-Wl,--build-id"), "split")
    split_off_debug_file(program, "third/split.debug")
    copy(program, build_id_path(program, "first"))
    build_id_path(program, "second").parent.mkdir(parents=True)
    os.mkfifo(build_id_path(program, "second"))
    record(program, 40)
    assert BOTH <= names(*(f"--debug-dir={name}" for name in ("first", "second", "third")))


def test_libraries_that_take_turns_at_one_address(perf_events):
    plugins = [build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}") for name in ("a", "b", "c")]
    printed = record(build("remapping.c"), "plugins", *plugins).stdout.split()
    assert len(set(printed)) == 1
    rows = [row for row in report("--sort", "pid,symbol") if row["symbol"] in "abc"]
    assert sorted(row["symbol"] for row in rows) == ["a", "b", "c"]
    assert len({row["pid"] for row in rows}) == 2


def test_code_moved_onto_anonymous_memory_is_marked_as_a_guess(perf_events):
    record(build("remapping.c"), "moved")
    assert shares()["moved_code (guessed)"] > 50


def test_the_vdso_is_named(perf_events):
    record(build("stacks.c"), "short", 100)
    assert any("clock_gettime" in name for name in names("--dso", "[vdso]"))


def test_kernel_names_are_those_of_kallsyms():
    need_root("sampling the kernel")
    pmrec("record", "-q", "-e", "cpu-clock:k", "dd", "if=/dev/zero", "of=/dev/null", "count=100000")
    listed = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    if not int(listed[-1][0], 16):
        pytest.skip("the kernel hides its addresses")
    starts = sorted((int(words[0], 16), words[2]) for words in listed)
    rows = report("--sort", "address,symbol", "--dso", "[kernel.kallsyms]")[:20]
    assert rows
    for row in rows:
        address = int(re.search(r"0x\w+", row["address"])[0], 16)
        before = starts[: bisect.bisect(starts, (address + 1,))][-10:]
        assert row["symbol"].split("@")[0] in [name for at, name in before if at == before[-1][0]]


def test_a_file_without_program_headers_as_perf_inject_wrote_them():
    program = copy(build("split.c", "-pie", "-fPIE"), "split")
    with program.open("r+b") as file:
        file.seek(0x38)  # e_phnum
        file.write(bytes(2))
    assert BOTH <= set(surveyed_names(program).values())


def test_overloads_are_demangled_and_told_apart():
    found = set(surveyed_names(build("inlining.cc", compiler="g++")).values())
    assert {"shapes::Area::of(int)", "shapes::Area::of(int, int)", "operator new@plt"} < found


@pytest.fixture
def debuginfod_url():
    """Serves the folder "served" on the loopback interface."""
    need_feature("debuginfod")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory="served")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_debuginfod_is_asked_only_on_request(perf_events, debuginfod_url):
    program = copy(build("split.c", "-Wl,--build-id"), "split")
    served = Path("served/buildid", build_id(program), "debuginfo")
    split_off_debug_file(program, served)
    env = {"DEBUGINFOD_URLS": debuginfod_url, "DEBUGINFOD_CACHE_PATH": "cache", "no_proxy": "*"}
    record(program, 40, env=env)
    assert not BOTH & names(env=env) and not Path("cache").exists()
    assert BOTH <= names("--debuginfod", env=env)
    program.unlink()
    assert "spin.h" in shares("--debuginfod", key="srcfile", env=env)

    shutil.rmtree("cache")
    copy(build("split.c", "-Wl,--build-id", *RENAMED), served)
    assert "never_ran" not in names("--debuginfod", env=env)
    refused = pmrec("report", "--debuginfod", env={"DEBUGINFOD_URLS": ""}, status=1)
    assert "DEBUGINFOD_URLS" in refused.stderr
