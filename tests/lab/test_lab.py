"""The lab itself, measured without pmrec: other tests rely on these properties."""

import errno
import json

import pytest

import truth
from harness import workload


def probe(machine, config, period=0, precise=0, **options):
    step = machine.run(f"pmu_probe {config} {period} {precise}", **options)
    return json.loads(step.stdout), step


@pytest.fixture
def x86_probe(x86):
    x86.install(workload("pmu_probe.c"))
    return lambda *arguments, **options: probe(x86, *arguments, **options)


def test_a_step_returns_its_status_output_and_files(x86):
    data = bytes(range(256)) * 1000
    script = "id -u; echo warning >&2; cp given copy; exit 3"
    step = x86.run(script, user="nobody", files={"given": data}, status=3)
    assert (step.stdout, step.stderr) == ("65534\n", "warning\n")
    assert (step / "copy").read_bytes() == data


@pytest.mark.parametrize("name, config", [("cycles", 0x3C), ("branches", 0xC4), ("r01cd", 0x1CD)])
def test_events_count_at_their_rates(x86_probe, name, config):
    result, _ = x86_probe(config)
    assert result["count"] / result["running_ns"] == pytest.approx(truth.RATES[name], rel=0.2)


def test_precise_samples_are_exact_and_their_attr_is_logged(x86_probe):
    result, step = x86_probe(0x3C, 500000, 2, user="nobody")
    assert result["exact"] == result["samples"] > 0
    [attr] = step.opened()
    assert (attr["config"], attr["precise_ip"], attr["exclude_kernel"]) == (0x3C, 2, 1)


def test_parameters_change_the_pmu(x86, x86_probe):
    assert x86_probe(0x3C, 500000, 3)[0] == {"errno": errno.EOPNOTSUPP}
    x86.load(max_precise=3, exact_percent=50)
    result, _ = x86_probe(0x3C, 500000, 3)
    assert result["exact"] == (result["samples"] + 1) // 2 > 0
    x86.load(interrupts=False)
    result, _ = x86_probe(0x3C, 500000)
    assert result["samples"] == 0 and result["count"] > 500000
    x86.load(core=False)
    assert x86_probe(0x3C)[0] == {"errno": errno.ENOENT}


def test_a_misspelt_parameter_is_an_error(x86):
    with pytest.raises(AssertionError, match="max_precision"):
        x86.load(max_precision=1)


def test_the_kernel_throttles(x86, x86_probe):
    _, step = x86_probe(0x3C, 100000, sysctls={"perf_event_max_sample_rate": 500})
    assert step.journal["throttles"] > 0
    assert x86.run("cat /proc/sys/kernel/perf_event_max_sample_rate").stdout == "100000\n"


def test_the_kernel_can_patch_code_that_the_other_cpu_is_running(x86):
    script = """
        taskset 2 sh -c 'yes | cat >/dev/null' &
        taskset -p 1 $$ >/dev/null
        end=$(($(date +%s) + 15))
        while [ $(date +%s) -lt $end ]; do
            for value in 1 0 1 0 1 0 1 0; do echo $value >/proc/sys/kernel/sched_schedstats; done
        done
        echo alive
    """
    assert x86.run(script).stdout == "alive\n"


def aux_probe(x86, mode, **options):
    x86.install(workload("aux_probe.c"))
    pmu = "/sys/bus/event_source/devices/lab_trace"
    return x86.run(f"aux_probe $(cat {pmu}/type) {mode} >trace", **options)


def test_a_full_aux_buffer_stops_until_it_is_enabled_again(x86):
    step = aux_probe(x86, "overflow")
    assert (step / "trace").read_bytes() == truth.aux_pattern(truth.PER_THREAD, 0, 3 * 4095)
    assert step.journal["aux_truncations"] == 3


def test_aux_tracing_pauses_and_resumes(x86):
    step = aux_probe(x86, "pause")
    expected = truth.aux_pattern(truth.PER_THREAD, 0, step.journal["aux_bytes"])
    assert (step / "trace").read_bytes() == expected
    assert (step.journal["aux_resumes"], step.journal["aux_pauses"]) == (1, 1)
    x86.load(aux_pause=False)
    assert "not supported" in aux_probe(x86, "pause", status=1).stderr


def test_a_broken_aux_pattern_is_noticed():
    piece = truth.aux_pattern(1, 4093, 100)
    assert truth.locate_aux(piece) == (1, 4093)
    with pytest.raises(ValueError):
        truth.locate_aux(piece[:40] + piece[48:])


def test_arm64_cycles_match_the_loop(arm64, arm64_workload):
    arm64_workload("pmu_probe.c")
    assert probe(arm64, 0x11)[0]["count"] == pytest.approx(100e6, rel=0.001)


def test_arm64_accepts_precise_levels_without_being_exact(arm64, arm64_workload):
    arm64_workload("pmu_probe.c")
    result, _ = probe(arm64, 0x11, 1000000, 3)
    assert result["samples"] == pytest.approx(100, abs=2) and result["exact"] == 0


def test_pmrec_starts_in_the_x86_guest(x86):
    assert x86.run("pmrec --version").stdout.startswith("pmrec ")


def test_pmrec_starts_in_the_arm64_guest(arm64):
    assert arm64.run("pmrec --version").stdout.startswith("pmrec ")
