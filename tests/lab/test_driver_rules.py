"""The rules of Intel's, AMD's and Arm's drivers that a profile would silently be wrong without."""

import struct
from pathlib import Path

import pytest
from pytest import approx

import builds
import perf_data
import truth
from binaries import assert_stacks, build, stacks
from counting import MISSING, SOME_CORES, counter_steps, with_library
from harness import parse_csv, pmrec, pmrec_json, report, run, shares, workload

REGS_USER, DATA_SRC, PHYS_ADDR = 1 << 12, 1 << 15, 1 << 19
MMAP, TEXT_POKE, AUXTRACE = 1, 20, 71
FEATURE_ARCH, REGISTERS_OF_64_BITS, LINK_REGISTER = 6, 2, 30
FRAME_POINTERS = ("-O1", "-fno-omit-frame-pointer")


@pytest.fixture
def lab(x86):
    x86.install(workload("phases.c"))
    return x86


def periods_of(trace, *arguments):
    """Each event's total in the function early(), by its name without modifiers."""
    rows = report("--sort", "symbol", "--symbol", "early", *arguments, trace)
    return {row["event"].split(":")[0]: int(row["period"]) for row in rows}


def assert_true_ratios(periods, names):
    for name in names:
        assert periods[name] / periods["cycles"] == approx(truth.RATES[name], rel=0.15), name


@pytest.mark.parametrize(
    "group",
    [
        "cycles,instructions,topdown-retiring",
        "slots,cycles,instructions,topdown-retiring",
        "topdown-retiring,cycles,instructions,slots",
    ],
)
def test_a_group_that_slots_leads_keeps_every_count(lab, group):
    lab.load(topdown=True)
    step = lab.run(f"pmrec record -e '{{{group}}}:Su' -c 2000000 phases early=200")
    members = ["instructions", "topdown-retiring", "slots"]
    assert_true_ratios(periods_of(step / "trace.pmr"), members)
    pmrec("export", "--format", "perf", "-o", "perf.data", step / "trace.pmr")
    assert periods_of("perf.data") == periods_of(step / "trace.pmr")


@pytest.mark.parametrize(
    "group", ["r01cd,cycles", "mem-loads-aux,r01cd,cycles", "r01cd,cycles,topdown-retiring"]
)
def test_loads_are_sampled_behind_their_auxiliary_event(lab, group):
    lab.load(load_aux=True, topdown=True, counters=5)
    step = lab.run(f"pmrec record -e '{{{group}}}:Supp' -c 1000000 -d -W phases early=200")
    sampling = [attr for attr in step.opened() if attr["sample_period"] == 1000000]
    assert {attr["config"] for attr in sampling} == {0x1CD}
    assert_true_ratios(periods_of(step / "trace.pmr"), group.split(","))


def test_only_big_cores_get_the_auxiliary_event(lab):
    lab.load(load_aux=True, hybrid=True)
    both = "taskset 1 phases early=100; taskset 2 phases late=100"
    step = lab.run(f"pmrec record -e mem-loads:upp -c 1000000 -d sh -c '{both}'")
    rows = report("--sort", "symbol", "--symbol", "early,late", step / "trace.pmr")
    assert {row["symbol"] for row in rows} == {"early", "late"}
    assert {attr["pmu"] for attr in step.journal["attrs"] if attr["config"] == 0x8203} == {
        "cpu_core"
    }


def test_a_group_that_a_tracer_leads_keeps_every_count(lab):
    group = "'{lab_trace//,cycles,instructions}:Su'"
    step = lab.run(f"pmrec record -e {group} -c 2000000 phases early=200")
    assert_true_ratios(periods_of(step / "trace.pmr"), ["instructions"])


@pytest.mark.parametrize(
    "function, pattern, end",
    [
        ("inner", r"main;outer;middle;inner$", "unchecked"),
        ("outer", r"main;outer$", "unchecked"),
        ("returned", r"^returned$", "cut_by_skid"),
    ],
)
def test_a_precise_address_gets_no_caller_of_the_interrupts(lab, function, pattern, end):
    lab.install(workload("lab_skid.c", "-static", *FRAME_POINTERS))
    step = lab.run(f"pmrec record -e cycles:upp -F 500 --call-graph fp lab_skid {function}")
    found = [pair for pair in stacks(step / "trace.pmr") if pair[0].split(";")[-1] == function]
    # A few interrupts come in the C library, whose lack of frame pointers hides a caller.
    kept = [pair for pair in found if pair[0] != function or end == "cut_by_skid"]
    assert len(kept) > len(found) / 2
    assert_stacks(kept, function, pattern, end)
    if function == "returned":
        assert "leave out the modifier p" in pmrec("report", step / "trace.pmr").stdout


def test_a_short_period_is_batched_and_keeps_its_mappings(lab):
    lab.load(batch=2048)
    plugins = [build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}") for name in "ab"]
    lab.install(workload("remapping.c"))
    files = {str(plugin): plugin.read_bytes() for plugin in plugins}
    # Each library runs at the address of the one before, on a CPU that nothing else wants.
    command = "taskset 2 remapping plugins " + " ".join(map(str, plugins * 6))
    options = "-e r003c:upp -c 100003 --flush-interval 40"
    slow = {"perf_event_max_sample_rate": 1000}
    step = lab.run(f"taskset 1 pmrec record {options} {command}", files=files, sysctls=slow)
    info = pmrec_json("info", step / "trace.pmr")
    assert step.journal["batches"] > 0 and info["throttled"] == 0
    assert info["recordings"][0]["clock"] == "perf"
    names = [line["symbol"] for line in pmrec_json("script", step / "trace.pmr")]
    turns = [name for name in names if name in ("a", "b")]
    assert [name for name, then in zip(turns, [*turns[1:], ""]) if name != then] == ["a", "b"] * 6


@pytest.mark.parametrize("options", ["-F 500", "-c 100003 --call-graph fp", "-c 2000000"])
def test_what_gains_nothing_from_batches_stays_on_the_monotonic_clock(lab, options):
    step = lab.run(f"pmrec record -e r003c:upp {options} true")
    assert pmrec_json("info", step / "trace.pmr")["recordings"][0]["clock"] == "monotonic"


@pytest.mark.parametrize(
    "terms, config, fields",
    [("", 1, DATA_SRC), ("pa_enable", 3, DATA_SRC | PHYS_ADDR), ("ts_enable=0", 0, DATA_SRC)],
)
def test_arm_spe_has_timestamps_and_announces_its_fields(lab, terms, config, fields):
    lab.load(aux_name="arm_spe_0")
    attr = lab.run(f"pmrec record -e arm_spe/{terms}/u true").opened("arm_spe_0")[-1]
    assert (attr["config"], attr["sample_type"] & (DATA_SRC | PHYS_ADDR)) == (config, fields)


@pytest.mark.parametrize(
    "terms, options, period, warned",
    [
        ("", "", 3, False),
        ("", "--aux-sample", 0, False),
        ("", "--aux-sample=2048", 0, True),
        ("psb_period=3", "--aux-sample", 3, True),
        ("", "--snapshot=8192", 3, True),
    ],
)
def test_pieces_of_intel_pt_hold_a_sync_point(lab, terms, options, period, warned):
    lab.load(aux_name="intel_pt")
    step = lab.run(f"pmrec record -e '{{intel_pt/{terms}/u,cycles:u}}' {options} true")
    assert step.opened("intel_pt")[-1]["config"] >> 24 == period
    for text in step.stderr, pmrec("report", step / "trace.pmr").stdout:
        assert ("cannot be decoded" in text) == warned


@pytest.mark.parametrize("name", ["cs_etm", "intel_bts"])
def test_aux_data_that_perf_would_not_get_is_refused(lab, name):
    lab.load(aux_name=name)
    trace = lab.run(f"pmrec record -e {name}//u,cycles:u -F 500 phases early=50") / "trace.pmr"
    refusal = pmrec("export", "--format", "perf", "-o", "perf.data", trace, status=1).stderr
    assert f"{name}//u" in refusal and not Path("perf.data").exists()
    pmrec("export", "--format", "perf", "--event", "cycles:u", "-o", "perf.data", trace)
    # The host's debug files may know other aliases of the loader's functions than the guest did.
    assert shares("perf.data")["early"] == shares("--event", "cycles:u", trace)["early"]


def exported_records(trace):
    """The type and body of each record in an export, without the AUX data."""
    pmrec("export", "--format", "perf", "-o", "perf.data", trace)
    data = Path("perf.data").read_bytes()
    position, size = struct.unpack_from("<QQ", data, 40)
    end = position + size
    while position < end:
        kind, _, size, first_word = struct.unpack_from("<IHHQ", data.ljust(end + 8), position)
        yield kind, data[position + 8 : position + size]
        position += size + (first_word if kind == AUXTRACE else 0)


def test_a_trace_of_the_kernel_has_its_mappings_and_patches(lab):
    lab.load(aux_name="intel_pt")
    # Each switch of this setting patches the scheduler, here in a process that is not traced.
    step = lab.run(
        """
        mkfifo go done; setting=/proc/sys/kernel/sched_schedstats
        (read line <go; echo 1 >$setting; echo 0 >$setting; echo >done) &
        pmrec record -e intel_pt// sh -c 'echo >go; read line <done'
        grep '^lab ' /proc/modules
        """
    )
    records = list(exported_records(step / "trace.pmr"))
    starts = {
        body[32:].split(b"\0")[0]: struct.unpack_from("<Q", body, 8)[0]
        for kind, body in records
        if kind == MMAP
    }
    assert starts[b"[lab]"] == int(step.stdout.split()[5], 16)
    assert starts[b"[kernel.kallsyms]_text"] > 1 << 63
    assert sum(kind == TEXT_POKE for kind, _ in records) >= 2


def test_perf_shows_an_exports_branches(lab):
    lab.install(workload("lab_targets.c"))
    step = lab.run("pmrec record -e cycles:u -F 200 -b lab_targets")
    pmrec("export", "--format", "perf", "-o", "perf.data", step / "trace.pmr")
    shown = perf_data.perf("report", "--stdio", "-i", "perf.data").stdout
    assert "Target Symbol" in shown and "branch_target" in shown


@pytest.mark.parametrize("more", ["", ",branches,branch-misses,r01,r02,r03"])
def test_a_region_counts_one_core_type_for_the_time_there(x86, more):
    x86.load(hybrid=True)
    x86.install(with_library("regions.c"))
    events = f"cpu_core/instructions/,cycles,task-clock{more}"
    step = x86.run(f"pmrec stat --regions --format csv -o out -e {events} regions wanders")
    rows = {(row["region"], row["event"]): row for row in parse_csv((step / "out").read_text())}
    big = {region: rows[region, "cpu_core/instructions/"] for region in ("first", "second", "both")}
    expected = float(rows["first", "task-clock"]["value"]) * 1e6 * truth.RATES["instructions"]
    assert [float(row["value"]) for row in big.values()] == approx([expected, 0, expected], rel=0.2)
    assert {row["note"] for row in big.values()} == {"not on every core type"}
    assert (float(big["first"]["running_percent"]) < 90) == bool(more)


def test_a_counter_set_counts_one_core_type_for_the_time_there(x86):
    x86.load(hybrid=True)
    x86.install(with_library("counter_set.c"))
    step = x86.run("counter_set cpu_core/cycles/,cpu_atom/cycles/,cycles")
    _, _, big, small, both = counter_steps(step.stdout)["reset"].values()
    assert big["value"] + small["value"] == approx(both["value"], rel=0.05)
    assert big["flags"] & small["flags"] & SOME_CORES and not both["flags"] & SOME_CORES


def test_the_library_does_not_believe_a_pmu_that_stays_at_zero(x86):
    x86.load(counting=False)
    x86.install(with_library("counter_set.c"), with_library("regions.c"))
    counts = counter_steps(x86.run("counter_set branches,faults").stdout)["started"]
    assert (counts["branches"]["flags"], counts["faults"]["flags"]) == (MISSING, 0)
    step = x86.run("pmrec stat --regions --format csv -o out -e branches,faults regions nested")
    rows = parse_csv((step / "out").read_text())
    assert {row["status"] for row in rows if row["event"] == "branches"} == {"not supported"}


def test_arm64_frame_pointers_keep_a_leafs_caller(arm64, arm64_workload):
    arm64_workload("leaves.c", "-fno-omit-frame-pointer")
    step = arm64.run("pmrec record -e cpu-clock:u -F 1000 --call-graph fp leaves")
    for leaf in "frameless", "framed":
        assert_stacks(stacks(step / "trace.pmr"), leaf, f"main;caller;{leaf}$", "unchecked")
    assert pmrec_json("info", step / "trace.pmr")["holds"]["register_sets"] == 0


@pytest.mark.parametrize("leaf", ["frameless", "framed"])
def test_an_import_from_arm64_keeps_a_leafs_caller(leaf):
    program = workload("leaves.c", "-static", "-fno-omit-frame-pointer", compiler=builds.ARM64_COMPILER)
    lines = map(str.split, run("nm", "--defined-only", "-S", program).stdout.splitlines())
    middles = {row[-1]: int(row[0], 16) + int(row[1], 16) // 8 * 4 for row in lines if len(row) == 4}
    # Only a function with a frame is linked to its caller, and it may have used the register since.
    chain = [leaf, "main"] if leaf == "frameless" else [leaf, "caller", "main"]
    link = middles["caller" if leaf == "frameless" else "framed"]
    words = [len(chain) + 1, 2**64 - 512, *map(middles.get, chain), REGISTERS_OF_64_BITS, link]
    body = struct.pack(f"<QiiQ{len(words)}Q", middles[leaf], 1, 1, 100, *words)
    fields = perf_data.IP | perf_data.TID | perf_data.TIME | perf_data.CALLCHAIN | REGS_USER
    event = bytearray(perf_data.attr(sample_type=fields))
    struct.pack_into("<Q", event, 80, 1 << LINK_REGISTER)
    perf_data.write_pipe(
        perf_data.record(80, struct.pack("<QI12s", FEATURE_ARCH, 12, b"aarch64")),
        perf_data.mmap(str(program), 0x400000, 0x100000),
        perf_data.record(9, body, perf_data.USER),
        event=bytes(event),
    )
    assert stacks("perf.data") == [(f"main;caller;{leaf}", "unchecked")]


@pytest.mark.parametrize("event", ["cycles:u", "r003c:u"])
def test_a_view_of_one_event_adds_up_its_core_types(lab, event):
    lab.load(hybrid=True)
    both = "taskset 1 phases early=300; taskset 2 phases late=100"
    trace = lab.run(f"pmrec record -e {event} -F 500 sh -c '{both}'") / "trace.pmr"
    rows = report("--sort", "symbol", "--symbol", "early,late", trace)
    assert {row["event"].split("/")[0] for row in rows} == {"cpu_core", "cpu_atom"}
    pmrec("export", "--no-inline", "--symbol", "early,late", "-o", "out.folded", trace)
    lines = [line.rsplit(" ", 1) for line in Path("out.folded").read_text().splitlines()]
    assert {stack.split(";")[-1]: int(weight) for stack, weight in lines} == {
        row["symbol"]: int(row["period"]) for row in rows
    }
