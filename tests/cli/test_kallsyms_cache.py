"""The copy of the kernel's symbols changes no name, whatever state it is in."""

import os
from pathlib import Path

import pytest

from harness import NOBODY, need_root, pmrec, shares


def kernel_names(cache_home):
    """Of the functions that a program full of system calls is sampled in."""
    need_root("naming kernel functions")
    pmrec("record", "-e", "cpu-clock:k", "-F", "10000", "--",
          "dd", "if=/dev/zero", "of=/dev/null", "bs=4k", "count=100000",
          env={"XDG_CACHE_HOME": cache_home})  # fmt: skip
    names = set(shares("--dso", "[kernel.kallsyms]"))
    listed = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    named = {name for name in names if "0x" not in name}
    if not named:
        pytest.skip("the kernel hides its symbols")
    assert named <= listed
    return named


def test_a_damaged_copy_is_replaced(workdir):
    home = workdir / "cache"
    home.mkdir(mode=0o700)
    first = kernel_names(home)
    copy = home / "pmrec" / "kallsyms"
    if not copy.exists():
        pytest.skip("the kernel has no build-id")
    intact, inode = copy.read_bytes(), copy.stat().st_ino
    assert copy.stat().st_mode & 0o777 == 0o600
    assert kernel_names(home) & first
    assert copy.stat().st_ino == inode

    copy.write_bytes(intact.replace(b"_", b"X"))
    assert kernel_names(home) & first
    assert copy.read_bytes() == intact


def test_root_leaves_another_users_folder_alone(workdir):
    need_root("giving a folder away")
    home = workdir / "cache"
    home.mkdir(mode=0o700)
    os.chown(home, NOBODY, NOBODY)
    kernel_names(home)
    assert not list(home.iterdir())
