"""Stacks on arm64, where the return address is in a register, and is signed when it is saved."""

import contextlib
import dataclasses

import pytest

import builds
import guest
from binaries import STACK_CASES, assert_short_calls_are_whole, assert_stacks, stacks
from harness import workload

RECORD = "pmrec record -q -g -e cpu-clock:u"


@pytest.fixture(scope="module")
def signing(arm64, arm64_build, tmp_path_factory):
    """Like `arm64`, but with pointer authentication, and with the workload installed."""
    qemu = guest.ARM64.qemu.replace("cortex-a57", "max,pauth-impdef=on,sve=off")
    flags = ["-static", "-fomit-frame-pointer", "-mbranch-protection=standard"]
    model = dataclasses.replace(guest.ARM64, qemu=qemu)
    with contextlib.closing(guest.Guest(model, tmp_path_factory.mktemp("signing"))) as machine:
        assert "paca" in machine.run("cat /proc/cpuinfo").stdout
        machine.install(arm64_build / "pmrec")
        machine.install(workload("stacks.c", *flags, compiler=builds.ARM64_COMPILER))
        yield machine


@pytest.mark.parametrize("case", ["recursion", "signal", "thread", "noreturn"])
def test_each_kind_of_stack(signing, case):
    step = signing.run(f"{RECORD} stacks {case} 20")
    assert_stacks(stacks(step / "trace.pmr"), "leaf", *STACK_CASES[case])


def test_prologues_and_the_vdso(signing):
    step = signing.run(f"{RECORD} -F 4000 stacks short 30")
    assert_short_calls_are_whole(stacks(step / "trace.pmr"))
