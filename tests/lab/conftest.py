"""The lab's fixtures. Each guest boots once for all the tests that use it, with pmrec on its PATH.

    def test_precise_cycles(x86):
        x86.load(max_precise=3)
        x86.install(workload("split.c"))
        step = x86.run("pmrec record -e r003c:uppp split")
        assert step.opened()[-1]["precise_ip"] == 3
        assert shares(step / "trace.pmr")["three_quarters"] > 60

See guest.py for run() and its result, and truth.py for the values that the PMUs produce.
"""

import contextlib
import os
import platform

import pytest

import builds
import guest
import harness
import packages


@contextlib.contextmanager
def lab_or_skip():
    try:
        yield
    except packages.Unavailable as reason:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"the lab cannot be set up: {reason}")


@pytest.fixture(scope="session")
def x86_session(tmp_path_factory):
    with lab_or_skip():
        if platform.machine() != "x86_64":
            raise packages.Unavailable("the x86-64 guest runs the host's own build of pmrec")
        module = builds.kernel_module(harness.BUILD)
        machine = guest.ModuleGuest(module, tmp_path_factory.mktemp("x86"))
    with contextlib.closing(machine):
        machine.install(harness.PMREC)
        yield machine


@pytest.fixture
def x86(x86_session):
    """The two-CPU x86-64 guest. Each test starts with the defaults; load(NAME=VALUE) changes them.

    The core PMU, `cpu`:
      core=1             0 leaves the machine without one
      hybrid=0           1 makes it cpu_core (CPU 0) and cpu_atom (CPU 1)
      counters=4         per CPU, and so the largest group; up to 16
      max_precise=2      higher levels get EOPNOTSUPP
      exact_percent=100  the share of precise samples that are marked exact
      counting=1         0 makes every counter stay at zero
      sampling=1         0 refuses sampling events
      interrupts=1       0 accepts them, but never delivers a sample
      precise_interrupts=1
                         0 does that only to precise events
      acr=0              1 offers acr_mask
      topdown=0          1 offers slots and the topdown-* events of two levels. Those need slots as
                         their leader, and then neither may sample
      load_aux=0         1 offers mem-loads-aux, which must come before a mem-loads that samples
                         its data source. Of two core types, only cpu_core has this and topdown
      batch=0            up to 2048: precise samples wait until there are so many, where Intel's
                         large PEBS would let them, or until their event is read or stopped
      branches=16        the depth of branch stacks, up to 32; 0 refuses them
      branch_from, branch_to, data_address
                         addresses for made-up branches and loads; the workload lab_targets.c sets
                         them to its own
      contended=0        1 puts each CPU's accesses at data_address + CPU * contended_stride, and
                         has loads from L3 find their line modified
      precise_address    the address of each exact sample in user mode, while its call chain stays
                         the interrupt's; the workload lab_skid.c sets it

    The AUX PMU:
      aux=1              0 leaves the machine without one
      aux_name=lab_trace it has Intel PT's terms, or Arm SPE's if its name starts with arm_spe
      aux_chunk=1000     bytes traced in each 0.5 ms, and at each resume. With 0, a trace has only
                         what the traced program writes to /proc/lab_aux
      aux_flags=0        PERF_AUX_FLAG_* bits that each piece gets
      aux_wrap_head=0    1 makes a snapshot's head an offset in the buffer, as Intel PT's is
      aux_sample=1, aux_pause=1, aux_output=1
                         0 takes the ability away

    A step's `journal` has the `attrs` that reached these PMUs during it, each with its `errno`, and
    totals: samples, throttles, reloads, batches, aux_bytes, aux_outputs, aux_truncations,
    aux_pauses and aux_resumes.
    """
    x86_session.load()
    return x86_session


@pytest.fixture(scope="session")
def arm64_build():
    """The folder of the cross-built pmrec and libpmrec."""
    with lab_or_skip():
        return builds.arm64_build(harness.BUILD)


@pytest.fixture(scope="session")
def arm64(arm64_build, tmp_path_factory):
    """The one-CPU arm64 guest, with Linux's own PMUv3 driver. See `arm64_workload` for programs."""
    with lab_or_skip():
        machine = guest.Guest(guest.ARM64, tmp_path_factory.mktemp("arm64"))
    with contextlib.closing(machine):
        machine.install(arm64_build / "pmrec")
        yield machine


@pytest.fixture(scope="session")
def arm64_workload(arm64):
    """Like harness.workload(), but cross-compiles the program and installs it in the guest."""

    def install(source, *flags):
        program = harness.workload(source, "-static", *flags, compiler=builds.ARM64_COMPILER)
        arm64.install(program)
        return program

    return install
