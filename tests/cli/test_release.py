"""Every main job works from a release archive, built and installed somewhere else."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import CLOCK, SCRATCH, SOURCE, need_feature, need_program, parse_csv, run, workload
from wait_traces import need_wakers

FIXTURES = SOURCE / "tests" / "fixtures" / "v1.1"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def prefix():
    """Nothing is left of the source or the build, and the installed tree has been moved."""
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git checkout")
    work = Path(SCRATCH, "release")
    work.mkdir()
    run(need_program("git"), "clone", "-q", SOURCE.as_uri(), work / "clone")
    run("meson", "setup", work / "packing", work / "clone", "-Dtests=disabled")
    run("meson", "dist", "-C", work / "packing", "--no-tests", "--formats", "gztar")
    shutil.unpack_archive(next(work.glob("packing/meson-dist/*.tar.gz")), work / "unpacked")
    [source] = (work / "unpacked").iterdir()
    # So what is shown for the archive holds for a clone.
    assert contents(source) == contents(work / "clone")
    options = [f"--prefix={work}/installed", "--libdir=lib", "-Dtests=disabled", "--buildtype=plain"]
    run("meson", "setup", work / "build", source, *options)
    run("meson", "install", "-C", work / "build", timeout=900)
    moved = (work / "installed").rename(Path(SCRATCH, "moved"))
    shutil.rmtree(work)
    return moved


@pytest.fixture
def installed(prefix, perf_events):
    return lambda *arguments: run(prefix / "bin/pmrec", *arguments)


def column(result, name):
    return [row[name] for row in parse_csv(result.stdout)]


def test_what_is_installed(prefix):
    expected = ["include/pmrec.h", "lib/libpmrec.so", "lib/libpmrec.a", "lib/pkgconfig/pmrec.pc"]
    expected += ["share/bash-completion/completions/pmrec", "share/zsh/site-functions/_pmrec"]
    if shutil.which("scdoc"):
        pages = [page.stem for page in (SOURCE / "docs" / "man").glob("*.scd")]
        expected += [f"share/man/man{page[-1]}/{page}" for page in pages]
    assert not [name for name in expected if not (prefix / name).exists()]
    assert list(prefix.rglob("pmrec-agent.service"))


def test_where_the_cpu_went(installed):
    installed("record", "-e", "cycles:upp", workload("split.c"))
    symbols = column(installed("report", "--format", "csv"), "symbol")
    assert symbols[:2] == ["three_quarters", "one_quarter"]
    installed("export", "-o", "page.html")
    assert "three_quarters" in installed("annotate").stdout and os.path.getsize("page.html")


def test_counting(installed):
    assert "page-faults" in installed("stat", "true").stderr


def test_the_heap(installed):
    installed("record", "--heap=1", sys.executable, "-c", "def grow(): bytearray(10**8)\ngrow()")
    peak = installed("report", "--format", "csv", "-e", "peak-bytes", "--sort", "origin")
    assert column(peak, "origin")[0] == "grow"


def test_wakers_through_bpf(installed):
    need_wakers()
    installed("record", *CLOCK, "--off-cpu", "sh", "-c", "sleep 0.2; true")
    assert "sleep" in column(installed("report", "--waits", "--format", "csv", "--sort", "waker"), "waker")


def test_a_hardware_trace(installed):
    need_feature("libipt")
    durations = installed("report", "--durations", "--format", "csv", FIXTURES / "intel_pt.pmr")
    assert column(durations, "symbol")
