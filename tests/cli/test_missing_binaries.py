"""Code keeps its names, lines and instructions when its file is not where it was, or not as it was."""

import os
import struct
import zipfile
from pathlib import Path

import pytest

from binaries import (
    LINKERS,
    assert_stacks,
    build,
    build_id,
    build_id_path,
    copy,
    record,
    split_off_debug_file,
    stacks,
)
from harness import need_program, pmrec, report, run, shares, unprivileged

pytestmark = pytest.mark.usefixtures("perf_events")

RENAMED = ("-Dthree_quarters=never_ran", "-Done_quarter=nor_this")
PAGE = os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize("identity", ["sha1", "none"])
@pytest.mark.parametrize("linker", LINKERS)
def test_a_library_that_is_deleted_once_it_is_loaded(linker, identity):
    flags = ["-shared", "-fPIC", "-DLIBRARY", f"-Wl,--build-id={identity}"]
    copy(build("unpacked.c", *flags, linker=linker), "unpacked.so")
    record(build("unpacked.c"), "deleted", "./unpacked.so", options=["-g"], **unprivileged())
    assert_stacks(stacks(), "library_leaf", r"^_start;.*main;library_entry;library_leaf$")


def archive_with(library):
    """As Android's tools write one: the library is stored, and padded to start at a page."""
    with zipfile.ZipFile("app.apk", "w") as archive:
        archive.writestr("classes.dex", bytes(5000), zipfile.ZIP_DEFLATED)
        member = zipfile.ZipInfo("lib/libwork.so")
        padding = -(archive.fp.tell() + 30 + len(member.filename) + 4) % PAGE
        member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
        archive.writestr(member, library.read_bytes())
        archive.writestr("resources", bytes(5000))
    return Path("app.apk").read_bytes().index(b"\x7fELF")


def test_a_library_that_is_mapped_out_of_an_archive():
    library = build("unpacked.c", "-shared", "-fPIC", "-DLIBRARY", "-Wl,-Bsymbolic")
    [entry] = [line.split()[0] for line in run("nm", library).stdout.splitlines() if "library_e" in line]
    start = archive_with(library)
    record(build("unpacked.c"), "mapped", "app.apk", start, f"0x{entry}", options=["-g"])
    assert_stacks(stacks(), "library_leaf", r"^_start;.*main;library_entry;library_leaf$")
    [top, *_] = report("--sort", "dso,srcfile")
    assert (top["dso"], top["srcfile"]) == ("libwork.so", "unpacked.c")

    Path("app.apk").write_bytes(Path("app.apk").read_bytes()[:-30])
    result = pmrec("report", "--sort", "symbol,srcfile")
    assert "library_leaf" in result.stdout and "whole zip archive" in result.stdout


@pytest.mark.parametrize("found", ["debug file", "file as it was linked"])
def test_segments_that_were_moved_after_linking(found):
    program = copy(build("split.c", "-no-pie", "-Wl,--build-id"), "split")
    if found == "debug file":
        split_off_debug_file(program, build_id_path(program, "debug"))
    else:
        copy(program, "debug/split")
        run("strip", program)
    run(need_program("patchelf"), "--set-rpath", "/" + "long/" * 1000, program)
    record(program, 60)
    rows = report("--sort", "symbol,srcline", "--debug-dir", "debug")
    assert rows[0]["symbol"] == "three_quarters" and ".h:" in rows[0]["srcline"]
    program.unlink()
    assert report("--sort", "symbol,srcline", "--debug-dir", "debug") == rows


@pytest.fixture
def cache(workdir):
    (workdir / "cache").mkdir(mode=0o700)
    return {"XDG_CACHE_HOME": workdir / "cache", "PMREC_BUILD_CACHE": ""}


def kept():
    return {path.name for path in Path("cache/pmrec/builds").glob("*")}


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_lines_and_instructions_outlast_a_rebuild(cache, identity):
    flag = f"-Wl,--build-id={identity}"
    program = copy(build("split.c", flag), "split")
    record(program, 40, env=cache)
    views = [("report", "--sort", "srcline"), ("annotate", "three_quarters")]
    before = [pmrec(*view, env=cache).stdout for view in views]
    assert len(kept()) == 1 and "spin.h" in before[0]
    program.write_bytes(build("split.c", flag, *RENAMED).read_bytes())
    assert [pmrec(*view, env=cache).stdout for view in views] == before

    # A copy is checked like any other file.
    Path("cache/pmrec/builds", *kept()).write_bytes(program.read_bytes())
    assert "spin.h" not in shares(key="srcfile", env=cache)


def test_the_cache_keeps_what_was_used_last_within_its_size(cache):
    original = build("split.c", "-Wl,--build-id=0x" + "ab" * 20).read_bytes()
    cache["PMREC_BUILD_CACHE"] = len(original) * 4
    identities = []
    for number in range(5):
        program = copy(build("split.c"), f"split{number}")
        program.write_bytes(original.replace(b"\xab" * 20, bytes([number + 1]) * 20))
        identities.append(build_id(program))
        record(program, 20, options=["-o", f"{number}.pmr"], env=cache)
        program.unlink()
        assert "spin.h" in shares("0.pmr", key="srcfile", env=cache)
    assert kept() == set(identities) - {identities[1]}


def test_the_cache_can_be_turned_off(cache):
    program = copy(build("split.c"), "split")
    record(program, 20, options=["-N"], env=cache)
    record(program, 20, env={**cache, "PMREC_BUILD_CACHE": 0})
    assert not kept()
    refused = record("touch", "ran", env={**cache, "PMREC_BUILD_CACHE": "big"}, status=125)
    assert "PMREC_BUILD_CACHE" in refused.stderr and not Path("ran").exists()
