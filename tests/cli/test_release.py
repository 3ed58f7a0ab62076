"""The main job works from a release archive and from a clone, each installed somewhere else."""

import shutil
from pathlib import Path

import pytest

from harness import SOURCE, need_program, parse_csv, run, workload


@pytest.fixture
def clone():
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git checkout")
    run(need_program("git"), "clone", "-q", SOURCE.as_uri(), "clone")
    return Path("clone").resolve()


def install_and_profile(source):
    prefix = Path("installed").resolve()
    options = [f"--prefix={prefix}", "--libdir=lib", "-Dtests=disabled", "--buildtype=plain"]
    run("meson", "setup", "build", source, *options)
    run("meson", "install", "-C", "build", timeout=900)
    shutil.rmtree(source)
    shutil.rmtree("build")
    run(prefix / "bin/pmrec", "record", "-e", "cycles:upp", workload("split.c"))
    rows = parse_csv(run(prefix / "bin/pmrec", "report", "--format", "csv").stdout)
    assert [row["symbol"] for row in rows[:2]] == ["three_quarters", "one_quarter"]
    return prefix


def test_from_a_clone(clone, perf_events):
    prefix = install_and_profile(clone)
    expected = ["include/pmrec.h", "lib/libpmrec.so", "lib/libpmrec.a", "lib/pkgconfig/pmrec.pc"]
    expected += ["share/bash-completion/completions/pmrec", "share/zsh/site-functions/_pmrec"]
    if shutil.which("scdoc"):
        pages = [page.stem for page in (SOURCE / "docs" / "man").glob("*.scd")]
        expected += [f"share/man/man{page[-1]}/{page}" for page in pages]
    assert not [name for name in expected if not (prefix / name).exists()]


def test_from_an_archive(clone, perf_events):
    run("meson", "setup", "packing", clone, "-Dtests=disabled")
    run("meson", "dist", "-C", "packing", "--no-tests", "--formats", "gztar")
    shutil.unpack_archive(next(Path("packing/meson-dist").glob("*.tar.gz")), "unpacked")
    shutil.rmtree(clone)
    install_and_profile(next(Path("unpacked").iterdir()))
