"""Vendors' metrics, top-down and saved counts. The lab tests what needs a PMU."""

import json
import math
from pathlib import Path

import pytest
from pytest import approx

import fake_sysfs
from counting import stat, values
from harness import need_program, need_root, parse_csv, pmrec, pmrec_json, run, unprivileged, workload
from published_metrics import Counts, arm_values, intel_values, linux_values

ZEN4, SPR = "AuthenticAMD-25-11-1", "GenuineIntel-6-8F-8"
N1, V2 = "0x00000000410fd0c0", "0x00000000410fd4f0"
ROOTS = "frontend_bound", "bad_speculation", "backend_bound", "retiring"

# As perf counted them on a real Zen 4.
READING = {
    "ls_not_halted_cyc": 44116386583,
    "de_src_op_disp.all": 219730483625,
    "ex_ret_ops": 214351198437,
    "de_no_dispatch_per_slot.no_ops_from_frontend": 5543991665,
    "de_no_dispatch_per_slot.backend_stalls": 39403115284,
}

INTEL_CONSTANTS = {
    "SYSTEM_TSC_FREQ": 2.1e9,
    "SOCKET_COUNT": 2,
    "CHAS_PER_SOCKET": 56,
    "system.sockets[0].cpus.count * system.socket_count": 224,
}


@pytest.fixture(autouse=True)
def no_installed_files(workdir, monkeypatch):
    """The files and groups of whoever runs the tests must not take part."""
    (workdir / "none").mkdir()
    monkeypatch.setenv("PMREC_EVENTS_DIR", str(workdir / "none"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(workdir))
    monkeypatch.delenv("PMREC_CPUID", raising=False)


def save(counts, name="counts.csv"):
    Path(name).write_text("event,value\n" + "".join(f'"{e}",{v}\n' for e, v in counts.items()))
    return name


def metrics(rows):
    return values([row for row in rows if row["kind"] == "metric"])


def tree(*arguments, **options):
    return pmrec("stat", "-o", "-", *arguments, **options).stdout


def vendor_files(content):
    Path("vendor").mkdir()
    Path("vendor/metrics.json").write_text(json.dumps(content))
    return {"PMREC_EVENTS_DIR": Path("vendor").resolve()}


def published(corpus, cpuid):
    return {"PMREC_EVENTS_DIR": corpus / "vendor-events", "PMREC_CPUID": cpuid}


def assert_same(rows, expected):
    got = metrics(rows)
    assert got.keys() == expected.keys() and len(got) > 25
    for name, value in expected.items():
        assert got[name] == ("<undefined>" if math.isnan(value) else approx(value, rel=1e-9)), name


def all_of(expected, counts, env):
    names = ",".join(f"vendor:{name}" for name in expected)
    return stat("--input", counts.save("counts.csv"), "-M", names, env=env)[0]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("cpuid, folder", [(ZEN4, "x86/amdzen4"), (N1, "arm64/arm/neoverse-n1")])
def test_linux_formulas_match_another_evaluator(corpus, cpuid, folder, seed):
    counts = Counts(seed)
    expected = linux_values(corpus / "vendor-events/linux-pmu-events/arch" / folder, counts)
    assert_same(all_of(expected, counts, published(corpus, cpuid)), expected)


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_intel_formulas_and_thresholds_match_another_evaluator(corpus, seed):
    smt = {"HYPERTHREADING_ON": seed % 2, "THREADS_PER_CORE": 1 + seed % 2}
    counts = Counts(seed, {**INTEL_CONSTANTS, **smt})
    path = corpus / "vendor-events/intel-perfmon/SPR/metrics/sapphirerapids_metrics.json"
    expected, above = intel_values(path, counts)
    rows = all_of(expected, counts, published(corpus, SPR))
    assert_same(rows, expected)
    assert {row["event"]: row["threshold"] == "above" for row in rows if row["threshold"]} == above
    assert not any(row["note"] for row in rows)


def test_arm_formulas_match_another_evaluator(corpus):
    counts = Counts(1)
    expected = arm_values(corpus / "vendor-events/arm-telemetry/neoverse-v2.json", counts)
    assert_same(all_of(expected, counts, published(corpus, V2)), expected)


@pytest.mark.parametrize("cpuid, least", [(ZEN4, 70), (SPR, 300), (N1, 30), (V2, 40)])
def test_every_published_metric_is_listed_and_planned(corpus, cpuid, least):
    env = {**fake_sysfs.intel(), **published(corpus, cpuid)}
    (env["PMREC_SYSFS"] / "devices").symlink_to("/sys/devices")
    listed = [item for item in pmrec_json("list", "metrics", env=env) if item["kind"] == "metric"]
    assert len(listed) >= least and all(item["description"] for item in listed)
    assert {item["problem"] for item in listed} <= {None, "needs #chas_per_socket, which is not known here"}
    names = [item["name"] for item in listed]
    rows, _ = stat("-M", ",".join(f"vendor:{name}" for name in names), "true", env=env)
    assert list(metrics(rows)) == names


@pytest.mark.parametrize(
    "cpuid, folder", [(ZEN4, "linux-pmu-events"), (SPR, "intel-perfmon"), (V2, "arm-telemetry")]
)
def test_built_in_trees_equal_the_published_ones(corpus, cpuid, folder):
    files, counts = corpus / "vendor-events" / folder, Counts(5, INTEL_CONSTANTS)
    if cpuid == ZEN4:
        linux_values(files / "arch/x86/amdzen4", counts)
    elif cpuid == SPR:
        intel_values(files / "SPR/metrics/sapphirerapids_metrics.json", counts)
    else:
        arm_values(files / "neoverse-v2.json", counts)
    arguments = "--topdown", "--input", counts.save("counts.csv")
    theirs = metrics(stat(*arguments, env=published(corpus, cpuid))[0])
    ours = metrics(stat(*arguments, env={"PMREC_CPUID": cpuid})[0])
    assert len(ours) >= 4 and ours == approx({name.lower(): value for name, value in theirs.items()})


def test_a_real_zen_4_reading_gives_perfs_figures():
    rows, _ = stat("--topdown", "--input", save(READING))
    assert [round(metrics(rows)[name], 1) for name in ROOTS] == [2.1, 2.0, 14.9, 81.0]
    assert metrics(rows)["retiring"] == approx(80.979433055, abs=1e-8)
    [missing] = [row for row in rows if row["event"] == "smt_contention"]
    assert missing["note"] == "needs de_no_dispatch_per_slot.smt_contention"
    assert "AMD Zen 4" in tree("--topdown", "--input", "counts.csv")


def test_another_cpus_formulas_are_noticed():
    wider = {name: count * (1 if name == "ls_not_halted_cyc" else 8 / 6) for name, count in READING.items()}
    assert "AMD Zen 5" in tree("--topdown", "--input", save(wider))
    _, messages = stat("--topdown", "--input", "counts.csv", env={"PMREC_CPUID": ZEN4})
    assert "does not add up to 100%" in messages
    assert not stat("--topdown", "--input", "counts.csv")[1]
    # With the other thread's share missing, no width adds up.
    busy = {**READING, "ls_not_halted_cyc": 1.2 * READING["ls_not_halted_cyc"]}
    assert "formulas of AMD Zen 4 are assumed" in stat("--topdown", "--input", save(busy))[1]
    assert "torvalds/linux" in stat("--topdown=3", "--input", save(READING))[1]


def intel_slots(prefix="", **shares):
    names = "fe-bound bad-spec be-bound retiring fetch-lat br-mispredict mem-bound heavy-ops".split()
    form = f"{prefix}/topdown-{{}}/" if prefix else "topdown-{}"
    return {form.format(name): 1000 * shares.get(name.replace("-", "_"), 0) for name in names}


def test_only_branches_above_their_thresholds_are_opened():
    counts = intel_slots(fe_bound=10, fetch_lat=9, bad_spec=5, be_bound=60, mem_bound=52, retiring=25)
    text = tree("--topdown", "--input", save(counts))
    assert "memory_bound *" in text and "core_bound" in text and "core_bound *" not in text
    assert "fetch_latency" not in text and "light_operations" not in text
    assert "limited by waiting for the caches and memory (backend_bound 60.0% > memory_bound 52.0%)" in text
    assert "pmrec record -M memory_bound" in text
    assert "git clone --depth 1 https://github.com/intel/perfmon" in text
    text = tree("--topdown=1", "--input", "counts.csv")
    assert "memory_bound" not in text and "--topdown=2" in text


def test_a_hybrid_cpu_has_a_tree_for_each_core_type():
    counts = intel_slots("cpu_core", bad_spec=40, br_mispredict=39, retiring=60)
    counts |= {"cpu_atom/cycles/": 20000, "cpu_atom/TOPDOWN_FE_BOUND.ALL/": 70000}
    counts |= {"cpu_atom/TOPDOWN_BE_BOUND.ALL/": 10000, "cpu_atom/topdown-retiring/": 20000}
    env = {"PMREC_CPUID": "GenuineIntel-6-97-2"}
    _, big, small = tree("--topdown", "--input", save(counts), env=env).split("Top-down for")
    assert "on cpu_core" in big and "-e cpu_core/branch-misses/P" in big
    assert "on cpu_atom" in small and "frontend_bound 70.0%" in small
    rows, _ = stat("--topdown", "--input", "counts.csv", env=env)
    retiring = [row for row in rows if row["event"] == "retiring"]
    assert values(retiring, "core_type") == {"cpu_core": 60, "cpu_atom": 20}


@pytest.mark.parametrize(
    "cpuid, width, extra",
    [("0x410fd400", 8, 0), ("0x410fd490", 5, 1), ("0x410fd493", 5, 0), ("0x410fd840", 10, 0)],
)
def test_each_neoverse_has_its_width_and_errata(cpuid, width, extra):
    slots = 1000 * width
    counts = {"cpu_cycles": 1000, "br_mis_pred": 0, "stall_frontend_flush": 0}
    counts |= {"stall_slot_frontend": 0.1 * slots + extra * 1000, "stall_slot_backend": 0.5 * slots}
    counts |= {"stall_slot": 0.6 * slots + extra * 1000, "op_spec": 4000, "op_retired": 3000}
    rows, _ = stat("--topdown", "--input", save(counts), env={"PMREC_CPUID": cpuid})
    assert [metrics(rows)[name] for name in ROOTS] == approx([10, 10, 50, 30])


def test_a_core_without_slots_has_a_tree_of_cycles():
    counts = {"cpu_cycles": 1000, "stall_frontend": 50, "stall_backend": 700}
    text = tree("--topdown", "--input", save(counts), env={"PMREC_CPUID": N1})
    assert "(backend_stalled_cycles 70.0%)" in text and "-e STALL_BACKEND:P" in text


def test_a_deep_tree_names_the_event_that_finds_the_place(corpus):
    counts = intel_slots(fe_bound=60, fetch_lat=50, be_bound=10, retiring=30)
    counts |= {"slots": 100000, "INT_MISC.UOP_DROPPING": 0, "CPU_CLK_UNHALTED.THREAD": 20000}
    counts |= {"ICACHE_DATA.STALLS": 8000, "ICACHE_TAG.STALLS": 100}
    text = tree("--topdown=3", "--input", save(counts), env=published(corpus, SPR))
    assert "Frontend_Bound 60.0% > Fetch_Latency 50.0% > ICache_Misses 40.0%" in text
    assert "pmrec record -e FRONTEND_RETIRED.L2_MISS:P" in text and "git clone" not in text
    assert "<not counted>" in text and "Memory_Bound" not in text


SOFTWARE = [
    {"MetricName": "all_faults", "MetricExpr": "minor\\-faults + major\\-faults", "MetricGroup": "Paging"},
    {
        "MetricName": "minor_share",
        "MetricExpr": "d_ratio(minor\\-faults, all_faults) if #num_cpus_online > 0 else no_such_event",
        "MetricThreshold": "minor_share > 0.5 & all_faults > 10",
        "MetricGroup": "Paging;os",
        "BriefDescription": "Faults that needed no disk",
        "ScaleUnit": "100%",
    },
    {"MetricName": "ipc", "MetricExpr": "7 if has_event(page\\-faults) else 8"},
    {"MetricName": "lacking", "MetricExpr": "no_such_event / page\\-faults"},
    {"MetricName": "faulty", "MetricExpr": "1 + "},
    {"MetricName": "egg", "MetricExpr": "hen"},
    {"MetricName": "hen", "MetricExpr": "egg"},
    {"MetricName": "exotic", "MetricExpr": "page\\-faults / #moons"},
]


def test_vendor_metrics_are_counted_and_saved_counts_give_the_same():
    env = vendor_files(SOFTWARE)
    rows, _ = stat("-M", "paging", workload("faults.c"), 2000, env=env, **unprivileged())
    assert metrics(rows) == {"all_faults": approx(2100, abs=150), "minor_share": approx(100, abs=5)}
    assert "no_such_event" not in values(rows) and values(rows, "event")["#num_cpus_online"] >= 1
    assert [row["threshold"] for row in rows if row["event"] == "minor_share"] == ["above"]
    for form in "csv", "json":
        pmrec("stat", "-M", "paging,os", "--format", form, "-o", "saved", "true", env=env)
        text = Path("saved").read_text()
        again = pmrec("stat", "-M", "paging,os", "--format", form, "-o", "-", "--input", "saved", env=env).stdout
        parse = (lambda text: json.loads(text)["rows"]) if form == "json" else parse_csv
        before, after = (
            {row["event"]: float(row["value"]) for row in parse(each) if row["status"] == "counted"}
            for each in (text, again)
        )
        assert "page-fault-rate" in before and after == approx(before)


def test_groups_win_a_clash_unless_the_vendors_is_named():
    env = vendor_files(SOFTWARE)
    counts = save({"cycles": 10, "instructions": 20, "page-faults": 1})
    assert metrics(stat("-M", "ipc", "--input", counts, env=env)[0])["ipc"] == 2
    assert metrics(stat("-M", "vendor:ipc", "--input", counts, env=env)[0]) == {"ipc": 7}
    assert list(metrics(stat("-M", "vendor:os", "true", env=env)[0])) == ["minor_share"]
    assert "Faults that needed no disk" in pmrec("list", "paging", env=env).stdout
    assert "did you mean 'minor_share'" in pmrec("stat", "-M", "minor_shar", "true", env=env, status=125).stderr


def test_a_metric_that_cannot_be_had_gives_the_reason():
    rows, _ = stat("-M", "lacking,faulty,egg,exotic,all_faults", "true", env=vendor_files(SOFTWARE))
    notes = {row["event"]: row["note"] for row in rows if row["status"] == "not supported"}
    assert "needs no_such_event" in notes["lacking"] and "#moons" in notes["exotic"]
    assert "cannot read the formula" in notes["faulty"] and "refers back to itself" in notes["egg"]
    assert metrics(rows)["all_faults"] > 0


def test_a_constant_that_was_not_saved_is_marked():
    env, counts = vendor_files(SOFTWARE), {"minor-faults": 1, "major-faults": 3}
    for stated, note in ({}, "with this machine's constants"), ({"#num_cpus_online": 4}, ""):
        rows, _ = stat("-M", "minor_share", "--input", save(counts | stated), env=env)
        assert [(row["value"], row["note"]) for row in rows if row["kind"] == "metric"] == [("25", note)]


def test_intels_spellings_become_terms():
    events = "UOPS.ANY:c1:e1", "UOPS.ANY:SUP", "UOPS.ANY:ocr_msr_val=0x10", "TOPDOWN.SLOTS:perf_metrics"
    aliases = [{"Name": name, "Alias": alias} for name, alias in zip(events, "abcd")]
    env = vendor_files({"Metrics": [{"MetricName": "m", "Events": aliases, "Formula": "a + b + c + d"}]})
    [metric] = [item for item in pmrec_json("list", "metrics", env=env) if item["name"] == "m"]
    spellings = ["cpu/UOPS.ANY,cmask=0x1,edge=0x1/", "UOPS.ANY:k", "cpu/UOPS.ANY,offcore_rsp=0x10/", "slots"]
    assert [name.replace("cpu_core", "cpu") for name in metric["events"]][::2] == spellings[::2]
    perfs = ["cpu/uops.any,edge,cmask=1/", "uops.any:k", "cpu@UOPS.ANY\\,offcore_rsp\\=16@", "cpu/slots/"]
    for names in events, spellings, perfs:
        counts = save(dict(zip(names, [1, 20, 300, 4000])))
        assert metrics(stat("-M", "m", "--input", counts, env=env)[0]) == {"m": 4321}


@pytest.mark.parametrize("options", ["-x,", "-x;", "-j", "-x, -I 20", "-j -I 20", "-x, -r 2", "-x, -a -A", "-j -a --per-core"])
def test_what_perf_stat_wrote_is_read(options):
    perf = need_program("perf")
    if "-a" in options.split():
        need_root("counting on all CPUs")
    Path("g.ini").write_text("[events]\nfaults\nminor-faults\n[metrics]\nshare = minor-faults / faults\n")
    run(perf, "stat", "-e", "page-faults,minor-faults,task-clock", "-o", "saved", *options.split(), workload("faults.c"), 5000)
    rows, messages = stat("--input", "saved", "-M", "g.ini")
    counts = {name.removesuffix(":u"): value for name, value in values(rows).items()}
    assert counts["share"] == approx(1, abs=0.2) and not messages
    assert counts["page-faults"] >= 5000 and ("-a" in options or counts["page-faults"] < 5400)


def test_saved_counts_keep_their_doubts():
    Path("saved").write_text(
        "# started on some day\n\n"
        "the program's own output\n"
        "4000,,cpu_core/cycles/u,50,50.00,,\n"
        "1000,,cpu_atom/cycles/u,25,25.00,,\n"
        "12000,,cpu_core/instructions/u,50,50.00,,\n"
        "1000,,cpu_atom/instructions/u,25,25.00,,\n"
        "<not supported>,,branches,0,100.00,,\n"
    )
    rows, messages = stat("--input", "saved", "-M", "ipc,branches")
    by_name = {row["event"]: row for row in rows}
    assert float(by_name["ipc"]["value"]) == approx(6250 / 2250) and "line 3" in messages
    assert (by_name["ipc"]["running_percent"], by_name["ipc"]["note"]) == ("75", "user mode only")
    assert by_name["instructions-per-branch"]["status"] == "not supported"
    assert "needs branch-misses" in by_name["branch-mpki"]["note"]


SAVED_FORMS = {
    "crlf and mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs and capitals": lambda text: text.replace(",", "\t").upper(),
    "quotes and spaces": lambda text: text.replace("cycles,", ' "cycles" , ').rstrip(),
    "other order": lambda text: "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.split()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_counts_are_read_as_people_save_them(form):
    text = SAVED_FORMS[form]("event,value\ncycles,1e3\ninstructions,1500\n")
    rows, messages = stat("--input", "-", input=text)
    assert metrics(rows)["ipc"] == 1.5 and not messages


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("", "holds no counts"),
        ("event,value\ncycles,1,000\n", "line 2: there are more fields"),
        ("event,value\ncycles,many\n", "'many' is not a count"),
        ("event,value\ncycles,-4\n", "'-4' is not a count"),
        ("event,value,region\ncycles,1,a\ncycles,1,a/b\n", "may overlap"),
        ("event,value\ncycles,1\n", "no top-down events"),
    ],
)
def test_bad_counts_are_refused(text, complaint):
    assert complaint in pmrec("stat", "--topdown", "--input", "-", input=text, status=125).stderr


def test_options_that_do_not_go_together():
    assert "counts nothing" in pmrec("stat", "--input", save(READING), "true", status=125).stderr
    assert "from 1 to" in pmrec("stat", "--topdown=0", "true", status=125).stderr


def test_without_a_pmu_top_down_says_why_and_counts_the_rest():
    rows, messages = stat("--topdown", "true", env=fake_sysfs.make_sysfs("bare", software={"type": 1}))
    assert "top-down needs the CPU's counters" in messages and "task-clock" in values(rows)
