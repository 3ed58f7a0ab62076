"""Recording Intel PT, with made streams that the AUX PMU delivers."""

import json
from pathlib import Path

import pytest

import pt_traces
from harness import need_feature, pmrec, pmrec_json, report, workload
from perf_data import perf
from pt_traces import Settings, Tracer, addresses

RECORD = "pmrec record -e intel_pt/mtc=0/u"


@pytest.fixture(scope="module")
def ran():
    need_feature("libipt")
    program = workload("control_flow.cc", "-static")
    return pt_traces.step(workload("single_step.c"), program, "plain", "20")


@pytest.fixture
def lab(x86, ran):
    x86.load(aux_name="intel_pt", aux_chunk=0)
    x86.install(ran.program, workload("lab_pt.c"))
    return x86


def stream_of(path):
    tracer = Tracer(Settings(mtc=False), time=1).run(path)
    tracer.interrupt(path[-1].to)
    return tracer.finish()


def decoded(trace):
    return pmrec("script", "--itrace=i1i", "-Fip", trace).stdout.split()


def spelled(path):
    return [f"{address:x}" for address in addresses(path)]


def calls(trace, function):
    return int(report("--durations", "--symbol", function, trace)[0]["count"])


def test_the_recorded_path_comes_back_from_pmrec_and_from_perf(lab, ran):
    script = f"{RECORD} lab_pt {ran.program} stream"
    step = lab.run(script, user="nobody", files={"stream": stream_of(ran.path)})
    trace = step / "trace.pmr"
    assert "KiB of hardware trace" in step.stderr and "warning" not in step.stderr
    assert (decoded(trace) == spelled(ran.path)) is True
    pmrec("export", "-o", "perf.data", trace)
    assert (perf("script", "--itrace=i1i", "-Fip").stdout.split() == spelled(ran.path)) is True
    assert calls(trace, "leaf") == 20
    assert "warning" not in pmrec("report", trace).stdout
    assert report("--sort", "comm,symbol", trace)[0]["symbol"] == "slow"


def test_a_full_buffer_is_a_gap(lab, ran, thirds):
    script = f"taskset 1 {RECORD} -m ,8K lab_pt {ran.program} stream rare a"
    step = lab.run(script, files={"stream": stream_of(ran.path), **thirds})
    assert "1 gap where its buffer was full" in step.stderr
    assert "1 gap where data was lost" in pmrec("report", step / "trace.pmr").stdout
    assert 3 < calls(step / "trace.pmr", "leaf") < 20 + 3


def test_a_snapshot_has_the_end_of_the_path(lab, ran):
    script = f"{RECORD} -S -m ,8K lab_pt {ran.program} stream"
    ours = decoded(lab.run(script, files={"stream": stream_of(ran.path)}) / "trace.pmr")
    assert 10_000 < len(ours) < len(ran.path)
    assert (ours == spelled(ran.path)[-len(ours) :]) is True


def test_each_file_of_a_rotation_decodes(lab, ran):
    script = f"{RECORD} --switch-output=1s lab_pt {ran.program} rare rare rare rare s"
    step = lab.run(script, files={"s": stream_of(ran.path)})
    traces = [t for t in step.folder.glob("trace.pmr*") if report(t)]
    assert [calls(trace, "leaf") for trace in traces] == [20]


def test_a_sample_takes_the_path_before_it(lab, ran):
    events = "-e '{intel_pt/mtc=0/u,mem:rare:x:u}' --aux-sample=8K"
    script = f"taskset 1 pmrec record {events} lab_pt {ran.program} stream rare rare"
    # The two samples come after the stream in time, and both hold the end of it.
    ours = decoded(lab.run(script, files={"stream": stream_of(ran.path)}) / "trace.pmr")[:-2]
    assert 10_000 < len(ours) < len(ran.path)
    assert (ours == spelled(ran.path)[-len(ours) :]) is True


def snapshots(trace):
    return sum(stream["snapshots"] for stream in pmrec_json("info", trace)["aux"])


@pytest.fixture
def thirds(ran):
    """Streams of the first 3, the next 5 and the next 7 rounds."""
    starts = [ran.entries("one_round")[number] for number in (0, 3, 8, 15)]
    return {name: stream_of(ran.path[a:b]) for name, a, b in zip("abc", starts, starts[1:])}


def test_a_trigger_takes_what_came_before_each_call(lab, ran, thirds):
    script = f"taskset 1 {RECORD} -S --trigger rare lab_pt {ran.program} a rare b rare c"
    trace = lab.run(script, user="nobody", files=thirds) / "trace.pmr"
    assert snapshots(trace) == 2 and calls(trace, "leaf") == 3 + 5
    assert "rare was reached 2 times" in pmrec("info", trace).stdout
    assert {row["event"] for row in report(trace)} == {"instructions"}
    assert "trigger" not in pmrec("report", trace).stdout
    pmrec("export", "-o", "calls.chrome", trace)
    events = json.loads(Path("calls.chrome").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "i"] == ["trigger"] * 2


def test_a_trigger_that_is_missed_or_never_reached_is_warned_of(lab, ran, thirds):
    script = f"taskset 1 {RECORD} -S --trigger rare lab_pt {ran.program}"
    step = lab.run(f"{script} a", files=thirds)
    assert "rare was never reached" in step.stderr and calls(step / "trace.pmr", "leaf") == 3
    step = lab.run(f"{script} rare a rare", files=thirds)
    assert "a trigger is not in the snapshots" in pmrec("report", step / "trace.pmr").stdout
    mistyped = lab.run(f"{RECORD} -S --trigger rarre lab_pt", status=None)
    assert mistyped.status and "did you mean 'rare'" in mistyped.stderr


def test_an_event_can_be_the_trigger(lab, ran, thirds):
    script = f"{RECORD} -aS --trigger uprobe:lab_pt:rare lab_pt {ran.program} a rare b"
    assert calls(lab.run(script, files=thirds) / "trace.pmr", "leaf") == 3


def test_kcore_makes_the_kernels_path_decodable_elsewhere(lab, ran):
    """Tracing begins and ends at a function, which takes its code all the same."""
    listed = lab.run("grep -E ' (do_syscall_64|aux_pmu_owns)\\b' /proc/kallsyms").stdout
    functions = {line.split()[2]: int(line.split()[0], 16) for line in listed.splitlines()}
    tracer = Tracer(Settings(mtc=False), time=1)
    for address in functions.values():
        tracer.enable(address)
        tracer.interrupt(address)
    script = f"pmrec record --kcore -e intel_pt/mtc=0/ lab_pt {ran.program} stream"
    trace = lab.run(script, files={"stream": tracer.finish()}) / "trace.pmr"
    listing = pmrec("script", trace).stdout
    assert "do_syscall_64+0x0 ([kernel.kallsyms])" in listing and "trace-errors" not in listing
    assert "aux_pmu_owns+0x0 ([lab])" in listing and listing.count("tr strt") == 2
    refused = lab.run(script, user="nobody", status=None)
    assert refused.status and "--kcore" in refused.stderr
