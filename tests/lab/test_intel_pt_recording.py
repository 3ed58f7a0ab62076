"""Recording Intel PT, with made streams that the AUX PMU delivers."""

import pytest

import pt_traces
from harness import need_feature, pmrec, report, workload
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


@pytest.mark.parametrize("user", ["nobody", "root"])
def test_the_recorded_path_comes_back_from_pmrec_and_from_perf(lab, ran, user):
    script = f"{RECORD} lab_pt {ran.program} stream"
    trace = lab.run(script, user=user, files={"stream": stream_of(ran.path)}) / "trace.pmr"
    assert (decoded(trace) == spelled(ran.path)) is True
    pmrec("export", "-o", "perf.data", trace)
    assert (perf("script", "--itrace=i1i", "-Fip").stdout.split() == spelled(ran.path)) is True
    assert calls(trace, "leaf") == 20
    assert "warning" not in pmrec("report", trace).stdout
    assert report("--sort", "comm,symbol", trace)[0]["symbol"] == "slow"


def test_a_snapshot_has_the_end_of_the_path(lab, ran):
    script = f"{RECORD} -S -m ,8K lab_pt {ran.program} stream"
    ours = decoded(lab.run(script, files={"stream": stream_of(ran.path)}) / "trace.pmr")
    assert 10_000 < len(ours) < len(ran.path)
    assert (ours == spelled(ran.path)[-len(ours) :]) is True


def test_each_file_of_a_rotation_decodes(lab, ran):
    script = f"{RECORD} --switch-output=1s sh -c 'sleep 1.2; lab_pt {ran.program} rare rare rare rare s'"
    step = lab.run(script, files={"s": stream_of(ran.path)})
    traces = [t for t in step.folder.glob("trace.pmr*") if report(t)]
    assert [calls(trace, "leaf") for trace in traces] == [20]
