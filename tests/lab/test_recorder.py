"""pmrec record on the virtual PMUs: AUX buffers, groups, branch and memory samples, throttling."""

import pytest

import truth
from background import script
from harness import pmrec, pmrec_json, report, shares, workload

# Shell functions for a recorder in the background.
CONTROLLED = """
mkfifo control ack
tell() { echo $1 >control; read answer <ack; }
record() { pmrec record --control fifo:control,ack "$@" & tell ping; }
finish() { tell stop; wait $!; rm control ack; }
"""


@pytest.fixture
def lab(x86):
    x86.install(workload("phases.c"))
    return x86


def aux_pieces(trace):
    """The unbroken pieces of each CPU's stream, as (position, size), checked against the pattern."""
    folder = trace.with_name(trace.name + "-aux")
    pmrec("export", "--format", "aux", "-o", folder, trace)
    pieces = {}
    for stream in pmrec_json("info", "--verify", trace)["aux"]:
        [path] = folder.glob(f"stream{stream['stream']}-*")
        data = path.read_bytes()
        bounds = sorted({0, len(data), *(gap["position"] for gap in stream["gaps"])})
        for start, end in zip(bounds, bounds[1:]):
            if end - start >= 16:
                cpu, position = truth.locate_aux(data[start:end])
                assert cpu == stream["cpu"]
                pieces.setdefault(cpu, []).append((position, end - start))
    return pieces


def assert_everything_arrived(step):
    streams = pmrec_json("info", step / "trace.pmr")["aux"]
    assert sum(stream["bytes"] for stream in streams) == step.journal["aux_bytes"] > 0
    assert all(pieces[0][0] == 0 for pieces in aux_pieces(step / "trace.pmr").values())
    return streams


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_a_full_trace_matches_across_many_wraps(lab, user):
    lab.load(aux_chunk=2001)
    step = lab.run("pmrec record -e lab_trace//u -m ,16 phases early=400", user=user)
    assert_everything_arrived(step)
    assert step.journal["aux_bytes"] > 5 * 65536


def test_tracing_goes_on_after_truncation_and_the_gap_is_marked(lab):
    lab.load(aux_chunk=6001)
    step = lab.run("pmrec record -e lab_trace//u -m ,1 phases early=200")
    gaps = sum(len(stream["gaps"]) for stream in assert_everything_arrived(step))
    assert step.journal["aux_truncations"] > 5
    assert gaps >= step.journal["aux_truncations"] / 2 - 2


@pytest.mark.parametrize("wrapping_head", [False, True])
def test_snapshots_hold_the_newest_bytes_once(lab, wrapping_head):
    lab.load(aux_wrap_head=wrapping_head, aux_chunk=1001)
    step = lab.run(
        CONTROLLED
        + """
        record -e lab_trace//u -m ,4 --snapshot taskset 1 phases early=600000
        for round in 1 2 3; do sleep 0.2; tell snapshot; done
        tell disable; tell snapshot; tell snapshot; finish
        """
    )
    pieces = aux_pieces(step / "trace.pmr")
    ends = [start + size for start, size in pieces[0]]
    assert len(ends) >= 3 and all(size >= 16384 for _, size in pieces[0][1:])
    assert all(start > end for (start, _), end in zip(pieces[0][1:], ends))
    assert 0 <= step.journal["aux_bytes"] - sum(sum(last[-1]) for last in pieces.values()) < 16


def test_a_snapshot_of_a_buffer_that_never_wrapped_has_no_filler(lab):
    lab.load(aux_wrap_head=True, aux_chunk=100)
    assert_everything_arrived(lab.run("pmrec record -e lab_trace//u -S phases early=20"))


@pytest.mark.parametrize("stacks", ["", "-g"])
def test_the_flight_recorder_takes_aux_snapshots(lab, stacks):
    options = f"-e lab_trace//u,cycles:u -F 500 -m ,4 --overwrite {stacks}"
    step = lab.run(f"taskset 1 pmrec record {options} phases late=500")
    assert aux_pieces(step / "trace.pmr") == {0: [(step.journal["aux_bytes"] - 16384, 16384)]}
    assert shares("--event", "cycles:u", step / "trace.pmr")["late"] > 50


@pytest.mark.parametrize(
    "options",
    [
        "-e '{lab_trace//u,cycles:u}' --aux-sample=512",
        "-e lab_trace//u -e cycles:u --aux-sample=512 -g",
        "-e '{lab_trace//u,cpu/r003c,aux-sample-size=512/u}'",
    ],
)
def test_samples_carry_the_newest_aux_bytes(lab, options):
    step = lab.run(f"taskset 1 pmrec record {options} -F 200 -m ,4 phases early=200")
    lines = script("-F", "aux", step / "trace.pmr")
    pieces = [bytes.fromhex(line["aux"]) for line in lines if line.get("aux")]
    positions = [truth.locate_aux(piece)[1] for piece in pieces if piece[:8] != bytes(8)]
    assert len(positions) > 5 and {len(piece) for piece in pieces} == {512}
    assert positions == sorted(positions) and positions[-1] > 16384


def test_events_pause_and_resume_the_trace(lab):
    tracer = "lab_trace/aux-action=start-paused/u"
    resume = "cpu/r003c,period=7000000,aux-action=resume/u"
    pause = "cpu/r00c0,period=5000000,aux-action=pause/u"
    step = lab.run(f"pmrec record -e '{{{tracer},{resume},{pause}}}' phases early=200")
    assert_everything_arrived(step)
    assert step.journal["aux_resumes"] > 2 and step.journal["aux_pauses"] > 2
    step = lab.run(f"pmrec record -e {tracer} phases early=50")
    assert step.journal["aux_bytes"] == 0


def test_precise_samples_can_go_to_the_aux_buffer(lab):
    step = lab.run("pmrec record -e '{lab_trace//u,cpu/r003c,aux-output/upp}' phases early=100")
    assert_everything_arrived(step)
    assert step.journal["aux_outputs"] > 0 and "warning" not in step.stderr


@pytest.mark.parametrize(
    "ability, options, word",
    [
        ("aux_pause", "-e lab_trace/aux-action=start-paused/u", "aux-action"),
        ("aux_sample", "-e '{lab_trace//u,cycles:u}' --aux-sample", "aux"),
        ("aux_output", "-e '{lab_trace//u,cpu/r003c,aux-output/upp}'", "aux-output"),
        ("branches", "-e cycles:u -b", "branch"),
    ],
)
def test_a_refusal_is_named_before_the_command_starts(lab, ability, options, word):
    lab.load(**{ability: 0})
    step = lab.run(f"pmrec record {options} touch started", status=125)
    assert word in step.stderr.lower() and not (step / "started").exists()


@pytest.mark.parametrize("name", ["intel_pt", "arm_spe_0"])
def test_known_tracers_use_perfs_clock_and_are_described(lab, name):
    lab.load(aux_name=name)
    step = lab.run(f"pmrec record -e {name}//u -e cycles:u -F 500 phases early=400 sleep=1")
    trace = step / "trace.pmr"
    assert_everything_arrived(step)
    assert shares("--event", "cycles:u", trace)["early"] > 50
    [recording] = pmrec_json("info", trace)["recordings"]
    lines = script("--show-switch-events", trace)
    times = [line["time_ns"] for line in lines if line["type"] == "sample"]
    assert recording["start_ns"] < min(times) < max(times) < recording["end_ns"]
    assert recording["clock"] == "perf" and len(times) < len(lines)

    pmrec("export", "--format", "perf", "-o", "perf.data", trace)
    kind, size = (1, 16 + 18 * 8) if name == "intel_pt" else (4, 16 + 2 * 8)
    header = b"".join(n.to_bytes(w, "little") for n, w in [(70, 4), (0, 2), (size, 2), (kind, 8)])
    with open("perf.data", "rb") as exported:
        assert header in exported.read()


def test_a_leader_samples_its_groups_counts(lab):
    step = lab.run("pmrec record -e '{cycles,instructions}:Su' -c 2000000 phases early=300")
    rows = report("--sort", "symbol", "--symbol", "early", step / "trace.pmr")
    periods = {row["event"].split(":")[0]: int(row["period"]) for row in rows}
    ratio = truth.RATES["instructions"] / truth.RATES["cycles"]
    assert periods["instructions"] / periods["cycles"] == pytest.approx(ratio, rel=0.1)
    # The PMU has also delivered a few samples when pmrec tried it out.
    samples = pmrec_json("info", step / "trace.pmr")["samples"]
    assert step.journal["samples"] / 2 < samples <= step.journal["samples"]


def test_throttling_is_shown_by_record_and_report(lab):
    slow = {"perf_event_max_sample_rate": 500}
    step = lab.run("pmrec record -e cycles:u -c 100000 phases early=100", sysctls=slow)
    assert pmrec_json("info", step / "trace.pmr")["throttled"] > 0
    assert "throttled" in step.stderr and "throttled" in pmrec("report", step / "trace.pmr").stdout


def test_cycles_on_whole_cpus_catch_short_tasks(lab):
    lab.install(workload("turnover.c"))
    step = lab.run("pmrec record -e cycles:u -c 2000003 turnover threads 600")
    found = shares(step / "trace.pmr")
    assert "whole CPUs" in step.stderr and found["short_task"] > found["long_task"] / 4
    assert set(shares(step / "trace.pmr", key="comm")) == {"turnover"}


def test_the_default_rate_keeps_clear_of_a_lowered_limit(lab):
    slow = {"perf_event_max_sample_rate": 1000}
    step = lab.run("pmrec record true", sysctls=slow)
    assert (step.opened()[-1]["freq"], step.opened()[-1]["sample_period"]) == (1, 473)


@pytest.mark.parametrize(
    "options, level, doubtful",
    [
        ("", 2, False),
        ("--call-graph fp", 0, False),
        ("--call-graph fp -e r003c:upp", 2, False),
        ("--call-graph lbr", 2, False),
        ("-g", 0, False),
        ("-g -e r003c:upp", 2, True),
    ],
)
def test_stacks_are_unwound_from_precise_samples_only_on_request(lab, options, level, doubtful):
    step = lab.run(f"pmrec record {options} true", user="nobody")
    assert step.opened()[-1]["precise_ip"] == level
    for text in step.stderr, pmrec("report", step / "trace.pmr").stdout:
        assert ("cut or wrong" in text) == doubtful


@pytest.mark.parametrize("mode", ["", "--overwrite", "--switch-output=300ms"])
def test_every_trace_tells_of_shared_counters(lab, mode):
    lab.load(counters=1)
    step = lab.run(f"pmrec record -e cycles:u,instructions:u -F 200 {mode} phases early=400")
    longest = max(step.folder.iterdir(), key=lambda trace: pmrec_json("info", trace)["samples"])
    assert "had a counter for only" in pmrec("report", longest).stdout


def test_kernel_modules_and_bpf_programs_have_names(lab):
    lab.install(workload("kernel_code.c"))
    step = lab.run(
        CONTROLLED
        + """
        kernel_code earlier >ready &
        until [ -s ready ]; do sleep 0.05; done
        record -e cpu-clock -F 500 -a --call-graph fp
        timeout 1 kernel_code later /proc/lab || true
        finish
        """
    )
    rows = report("--children", "--sort", "dso,symbol", step / "trace.pmr")
    assert ("[lab]", "journal_show") in [(row["dso"], row["symbol"]) for row in rows]
    programs = [row["symbol"] for row in rows if row["symbol"].startswith("bpf_prog_")]
    assert {"earlier", "later"} <= {name.split("_")[-1] for name in programs}


def test_a_pmu_that_stops_interrupting_is_explained(lab):
    switch = "/sys/module/lab/parameters/interrupts"
    step = lab.run(
        CONTROLLED
        + f"""
        record -e cycles:u -c 1000000 --paused phases early=600000
        echo 0 >{switch}; trap 'echo 1 >{switch}' EXIT
        tell enable; sleep 0.5; finish
        """
    )
    assert "never interrupted" in step.stderr


def test_branch_stacks(lab):
    lab.install(workload("lab_targets.c"))
    step = lab.run("pmrec record -e cycles:u -F 200 -j any_call,u lab_targets")
    found = ["--symbol", "touch_table", step / "trace.pmr"]
    branches = [branch for line in script("-F", "+brstack", *found) for branch in line["branches"]]
    assert {(branch["symbol_from"], branch["symbol_to"]) for branch in branches} == {
        ("branch_source", "branch_target")
    }
    missed = sum(branch["mispredicted"] for branch in branches) / len(branches)
    assert missed == pytest.approx(truth.MISPREDICTED_SHARE)


def test_call_stacks_from_branch_records(lab):
    program = workload("split.c", "-O0", "-fno-omit-frame-pointer")
    lab.install(program)
    step = lab.run(f"pmrec record -e cycles:u -F 200 --call-graph lbr {program} 200")
    lines = script("--no-inline", "--symbol", "three_quarters", step / "trace.pmr")
    assert "main" in {line["stack"][1]["symbol"] for line in lines}


def test_memory_samples(lab):
    lab.install(workload("lab_targets.c"))
    step = lab.run("pmrec record -e cpu/mem-loads/upp -c 2000000 -d -W lab_targets")
    lines = script("--symbol", "touch_table", step / "trace.pmr")
    assert {line["data_symbol"] for line in lines} == {"sampled_table"}
    assert {line["weight"] for line in lines} == {cost for *_, cost in truth.MEMORY_ACCESSES}
    levels = " ".join(shares(step / "trace.pmr", key="mem"))
    assert all(level in levels for _, level, _ in truth.MEMORY_ACCESSES)


def test_every_core_type_is_sampled(lab):
    lab.load(hybrid=True)
    both = "taskset 1 phases early=100; taskset 2 phases late=100"
    step = lab.run(f"pmrec record -e cycles:u -F 500 sh -c '{both}'")
    rows = report("--sort", "symbol", "--symbol", "early,late", step / "trace.pmr")
    assert {row["symbol"]: row["event"].split("/")[0] for row in rows} == {
        "early": "cpu_core",
        "late": "cpu_atom",
    }
    assert "had a counter" not in pmrec("report", step / "trace.pmr").stdout


def test_a_cgroup(lab):
    step = lab.run(
        """
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/chosen
        join='echo $$ >/sys/fs/cgroup/chosen/cgroup.procs'
        pmrec record -e cycles:u -F 500 -G chosen sh -c "phases early=100; $join; phases late=400"
        rmdir /sys/fs/cgroup/chosen
        """
    )
    found = shares(step / "trace.pmr")
    assert found["late"] > 50 and "early" not in found


def test_an_offline_cpu_is_skipped(lab):
    online = "/sys/devices/system/cpu/cpu1/online"
    step = lab.run(
        f"""
        echo 0 >{online}; trap 'echo 1 >{online}' EXIT
        pmrec record -e cpu-clock:u -F 500 -a phases early=100
        pmrec record -C 1 true || echo $?
        """
    )
    assert shares(step / "trace.pmr", key="cpu") == {"0": 100}
    assert step.stdout == "125\n" and "offline" in step.stderr
