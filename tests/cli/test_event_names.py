"""Names from outside sysfs: vendors' JSON, libpfm4, tracepoints and functions."""

import json
import platform
import re
from pathlib import Path

import pytest

from fake_sysfs import encode, fields, hybrid, intel, make_sysfs
from harness import PMREC, need_feature, need_root, parse_csv, pmrec, pmrec_json, run, with_tracefs, workload

EVENTS = [
    {
        "EventName": "FRONT.MISS",
        "EventCode": "0xc6",
        "UMask": "0x01",
        "MSRIndex": "0x3F7",
        "MSRValue": "0x12",
        "BriefDescription": "Misses at the front",
    },
    {"EventName": "STALLS.ANY", "EventCode": "0xB7, 0xBB", "CounterMask": "10", "Invert": "1"},
    {"EventName": "INST_RETIRED.ANY", "EventCode": "0x00", "UMask": "0x01"},
    {"EventName": "UNC_M_READS", "EventCode": "0x4", "UMask": "0x3", "Unit": "iMC"},
    {"EventName": "UNC_CHA_SNOOPS", "EventCode": "0x1", "Unit": "CHA"},
    {"EventName": "BROKEN.CODE", "EventCode": "zero"},
    {"MetricName": "ipc", "MetricExpr": "a / b"},
]


@pytest.fixture
def vendor():
    Path("json/A").mkdir(parents=True)
    Path("json/A/core.json").write_text("\ufeff" + json.dumps({"Events": EVENTS}))
    Path("json/A/other.json").write_text('[{"EventName": "FRONT.MISS", "EventCode": "0x99"}]')
    Path("json/mapfile.csv").write_text(
        "Family-model,Version,Filename,EventType\r\n"
        "GenuineIntel-6-55-[01234],V1,/A/core.json,core\r\n"
        "GenuineIntel-6-(5|55-7),V1,/A/other.json,core\r\n"
    )
    return {**intel(), "PMREC_EVENTS_DIR": "json", "PMREC_CPUID": "GenuineIntel-6-55-4"}


def test_vendor_names_become_terms(vendor):
    events = "front.miss:pp,cpu/FRONT.MISS,frontend=0x13/,STALLS.ANY,INST_RETIRED.ANY,UNC_M_READS"
    assert fields(encode(events, vendor), "type", "config", "config1") == [
        (4, 0x1C6, 0x12),
        (4, 0x1C6, 0x13),
        (4, 0x0A8000B7, 0),
        (4, 0xC0, 0),
        *[(number, 0x304, 0) for number in (20, 22, 30)],
    ]
    [row] = pmrec_json("list", "front.*", env=vendor)
    assert (row["description"], row["kind"]) == ("Misses at the front", "vendor")


def test_the_mapfile_chooses_by_model_and_stepping(vendor):
    for cpuid, config in ("6-55-7", 0x99), ("6-5-3", 0x99), ("6-55-[01234]", 0x1C6):
        env = {**vendor, "PMREC_CPUID": f"GenuineIntel-{cpuid}"}
        assert encode("FRONT.MISS", env)[0]["config"] == config
    env = {**vendor, "PMREC_CPUID": "GenuineIntel-6-56-0"}
    errors = pmrec("list", "-e", "FRONT.MISS", env=env, status=2).stderr
    assert "no vendor events for the CPU GenuineIntel-6-56-0" in errors


def test_trouble_with_vendor_names_is_explained(vendor):
    def refusal(name):
        return pmrec("list", "-e", name, env=vendor, status=2).stderr

    assert "did you mean 'FRONT.MISS'?" in refusal("FRONT.MIS")
    assert "modifier" in refusal("FRONT.MISS:x") and "unknown event" not in refusal("FRONT.MISS:x")
    assert "the PMU cha, which this machine lacks" in refusal("UNC_CHA_SNOOPS")
    assert "BROKEN.CODE: its EventCode is not a number" in refusal("BROKEN.CODE")
    Path("json/A/core.json").write_text('[\n{"EventName": ')
    assert "core.json: line 2" in refusal("FRONT.MISS")
    assert encode("cycles", vendor)


def corpus_events(corpus, folder, cpuid):
    return {"PMREC_EVENTS_DIR": corpus / "vendor-events" / folder, "PMREC_CPUID": cpuid}


def test_intels_files_cover_hybrid_and_uncore_pmus(corpus):
    env = {**hybrid(), **corpus_events(corpus, "intel-perfmon", "GenuineIntel-6-97-2")}
    assert fields(encode("BR_INST_RETIRED.COND,TOPDOWN.SLOTS", env), "pmu", "config") == [
        ("cpu_atom", 0x7EC4),
        ("cpu_core", 0x11C4),
        ("cpu_core", 0x400),
    ]
    env = corpus_events(corpus, "intel-perfmon", "GenuineIntel-6-4F")
    env["PMREC_SYSFS"] = corpus / "sysfs/real-intel-broadwell-ep"
    assert fields(encode("UNC_M_CAS_COUNT.RD", env), "config") == [(0x304,)] * 5
    names = [row["name"] for row in pmrec_json("list", "vendor", env=env) if row["pmu"] == "cpu"]
    assert len(encode(",".join(names), env)) == len(names) > 300


def test_linuxs_files_cover_amd_and_arm(corpus):
    formats = {"format/event": "config:0-7,32-35", "format/umask": "config:8-15"}
    env = make_sysfs("zen", cpu={"type": 4, **formats})
    env |= corpus_events(corpus, "linux-pmu-events", "AuthenticAMD-25-11-1")
    assert (
        "zen3"
        in pmrec(
            "list", "-e", "ex_ret_instr", env=env | {"PMREC_CPUID": "AuthenticAMD-25-1"}, status=2
        ).stderr
    )
    assert encode("ic_tag_hit_miss.instruction_cache_miss", env)[0]["config"] == 0x10000188E

    env = make_sysfs("n1", armv8_pmuv3_0={"type": 8, "cpus": "0-3", "format/event": "config:0-15"})
    env |= corpus_events(corpus, "", "0x00000000413fd0c1")
    assert fields(encode("l1d_cache_rd,SAMPLE_POP", env), "type", "config") == [
        (8, 0x40),
        (8, 0x4000),
    ]


@pytest.fixture
def skylake_by_libpfm():
    need_feature("libpfm")
    if platform.machine() != "x86_64":
        pytest.skip("libpfm4 has Intel's tables only on x86")
    return {**intel(), "LIBPFM_FORCE_PMU": "skl", "PMREC_EVENTS_DIR": "."}


def test_libpfm_names(skylake_by_libpfm):
    events = "FRONTEND_RETIRED.L1I_MISS:upp,skl::INST_RETIRED:ANY_P:c=2:i=1"
    rows = encode(events, skylake_by_libpfm)
    assert fields(rows, "config", "config1", "precise_ip") == [(0x1C6, 0x12, 2), (0x028000C0, 0, 0)]
    assert (
        "libpfm4: "
        in pmrec("list", "-e", "INST_RETIRED:NO", env=skylake_by_libpfm, status=2).stderr
    )
    edge = "skl::INST_RETIRED:ANY_P:c=1:e"
    assert ":e=1" in pmrec("list", "-e", edge, env=skylake_by_libpfm, status=2).stderr
    assert encode(edge + "=1", skylake_by_libpfm)[0]["config"] == 0x010400C0


@pytest.mark.parametrize(
    "spelling, word",
    [
        ("L2_LINES_IN:S", "S"),
        ("L2_LINES_IN:I:u", "I"),
        ("L2_LINES_IN:u:S", "S"),
        ("UOPS_ISSUED:ANY:c=1:I", "I"),
    ],
)
def test_a_modifier_that_libpfm_reads_otherwise_is_refused(skylake_by_libpfm, spelling, word):
    haswell = {**skylake_by_libpfm, "LIBPFM_FORCE_PMU": "hsw"}
    refusal = pmrec("list", "-e", spelling, env=haswell, status=2).stderr
    assert f"'{word}' is a part of the event to libpfm4" in refusal
    masked, modified = re.search(r"write (\S+) for the first, or (\S+) for", refusal).groups()
    assert encode(masked, haswell)[0]["config"] != encode(modified, haswell)[0]["config"]


def test_a_unit_mask_is_no_modifier_even_beside_one_that_excludes_it(skylake_by_libpfm):
    haswell = {**skylake_by_libpfm, "LIBPFM_FORCE_PMU": "hsw"}
    assert "'S' is a part" in pmrec("list", "-e", "L2_LINES_IN:E:S", env=haswell, status=2).stderr


def test_modifiers_that_libpfm_lacks_or_shares_stay_modifiers(skylake_by_libpfm):
    haswell = {**skylake_by_libpfm, "LIBPFM_FORCE_PMU": "hsw"}
    rows = encode("L2_LINES_IN.S:u,L2_LINES_IN:k:pp,L2_LINES_IN:ALL:Su", haswell)
    assert fields(rows, "config", "precise_ip") == [(0x2F1, 0), (0x7F1, 2), (0x7F1, 0)]


def test_a_unit_may_name_one_instance_or_numbered_parts():
    units = {"ONE": "cbox_0", "FREE": "imc_free_running_1", "ALL": "CBO", "DDR": "hisi_sccl,ddrc"}
    Path("json").mkdir()
    events = [{"EventName": name, "EventCode": "1", "Unit": unit} for name, unit in units.items()]
    Path("json/uncore.json").write_text(json.dumps(events))
    names = ["uncore_cbox_0", "uncore_cbox_1", "uncore_cbox_01", "uncore_imc_free_running_0"]
    names += ["uncore_imc_free_running_1", "hisi_sccl3_ddrc0", "hisi_sccl3_l3c0"]
    pmus = {
        name: {"type": number, "cpumask": "0", "format/event": "config:0-7"}
        for number, name in enumerate(names, 20)
    }
    env = {**make_sysfs("units", **pmus), "PMREC_EVENTS_DIR": "json"}
    found = {name: sorted(row["type"] for row in encode(name, env)) for name in units}
    assert found == {"ONE": [20], "FREE": [24], "ALL": [20, 21, 22], "DDR": [25]}


# How libpfm4 spells what Intel's names hold.
LIBPFM_SPELLINGS = [
    (r"^OFFCORE_RESPONSE\.", "OFFCORE_RESPONSE_0."),
    (r"(?<=_0\.)DEMAND_", "DMND_"),
    (r"\.ANY_SNOOP$", ".SNP_ANY"),
    (r"\.SNOOP_", ".SNP_"),
    (r"L3_HIT_([MES])\.", r"L3_HIT\1."),
    (r"LOCAL_DRAM\.", "LOCAL."),
    (r"LOAD_LATENCY_GT_", "LOAD_LATENCY:ldlat="),
    (r"LATENCY_GE_(\d+)$", r"IDQ_4_BUBBLES:fe_thres=\1"),
]
# docs/events.md explains each.
LIBPFM_DIFFERS = r"UOPS_RETIRED\.(STALL|TOTAL)_|OFFCORE.*\.(L3_MISS\.|ANY_SNOOP|SPL_HIT)"


def test_skylakes_json_agrees_with_libpfm(corpus, skylake_by_libpfm):
    env = {**skylake_by_libpfm, **corpus_events(corpus, "intel-perfmon", "GenuineIntel-6-4E")}
    listed = {row["name"] for row in pmrec_json("list", "libpfm4", env=skylake_by_libpfm)}
    theirs = {}
    for row in pmrec_json("list", "vendor", env=env):
        name = row["name"]
        for pattern, replacement in LIBPFM_SPELLINGS:
            name = re.sub(pattern, replacement, name)
        if name in listed or name != row["name"]:
            theirs[row["name"]] = name
    encodings = [
        fields(encode(",".join(names), source), "config", "config1")
        for names, source in ((theirs.keys(), env), (theirs.values(), skylake_by_libpfm))
    ]
    differing = [name for name, a, b in zip(theirs, *encodings, strict=True) if a != b]
    assert len(theirs) - len(differing) > 400
    assert all(re.match(LIBPFM_DIFFERS, name) for name in differing)


def test_tracepoints_are_found_by_name_and_by_glob():
    env = make_sysfs("sys", tracepoint={"type": 2})
    assert "mount -t tracefs" in pmrec("list", "-e", "sched:sched_switch", env=env, status=2).stderr
    for number, name in enumerate(["sched/sched_switch", "sched/sched_wakeup", "irq/softirq"]):
        folder = Path("sys/kernel/tracing/events", name)
        folder.mkdir(parents=True)
        (folder / "id").write_text(f"{number}\n")
        (folder / "format").write_text("name: x\n")
        (folder.parent / "enable").write_text("0\n")
    assert fields(encode("Sched:Sched_Wakeup,s*:*:k", env), "name", "type", "config") == [
        ("Sched:Sched_Wakeup", 2, 1),
        ("sched:sched_switch:k", 2, 0),
        ("sched:sched_wakeup:k", 2, 1),
    ]
    errors = pmrec("list", "-e", "sched:sched_swich", env=env, status=2).stderr
    assert "did you mean 'sched:sched_switch'?" in errors
    assert fields(pmrec_json("list", "irq:*", env=env), "name") == [("irq:softirq",)]


def counts(text):
    return {row["event"]: int(row["value"]) for row in parse_csv(text)}


def test_a_real_tracepoint_counts_each_call():
    stat, program = [*with_tracefs(), PMREC, "stat"], workload("calls.c")
    event = "syscalls:sys_enter_getppid"
    assert counts(run(*stat, "--format", "csv", "-e", event, program).stderr) == {event: 100}
    for event, is_blind in (event, False), ("raw_syscalls:sys_enter", True):
        shown = run(*stat, "-e", f"{event}:u", program).stderr
        assert ("sees nothing" in shown) == bool(re.search(rf" 0 +{event}", shown)) == is_blind


def symbol_address(program, name):
    [line] = [line for line in run("nm", program).stdout.splitlines() if line.endswith(f" {name}")]
    return int(line.split()[0], 16)


def need_pmu(name):
    if not Path("/sys/bus/event_source/devices", name).exists():
        pytest.skip(f"this kernel has no {name} PMU")


@pytest.mark.parametrize("link", ["-pie", "-no-pie"])
def test_uprobes_count_each_call(link):
    need_root("a uprobe")
    need_pmu("uprobe")
    program = workload("calls.c", link)
    events = [f"uprobe:{program}:called", f"uretprobe:{program}:other_name"]
    events.append(f"uprobe:{program}:{symbol_address(program, 'main'):#x}")
    result = pmrec("stat", "-i", "--format", "csv", "-e", ",".join(events), program)
    assert list(counts(result.stderr).values()) == [100, 100, 1]


@pytest.mark.parametrize("command", ["stat", "record"])
def test_a_uprobe_lets_the_program_fork_and_says_what_it_misses(command):
    need_root("a uprobe")
    need_pmu("uprobe")
    program = workload("calls.c")
    events = f"{{task-clock,uprobe:{program}:called}}"
    result = pmrec(command, "-e", events, "sh", "-c", f"{program} && echo forked")
    assert result.stdout == "forked\n" and "misses threads and children" in result.stderr


def test_a_uprobe_that_would_mislead_is_refused():
    env = make_sysfs("sys", uprobe={"type": 8, "format/retprobe": "config:0"})
    program = workload("calls.c")
    for function, advice in [
        ("caled", "did you mean 'called'?"),
        ("call_count", "has no function"),
        ("called+9999", "bytes long"),
        ("chosen_at_load", "is an ifunc"),
        ("0x7fffffff", "has no code at"),
    ]:
        assert (
            advice in pmrec("list", "-e", f"uprobe:{program}:{function}", env=env, status=2).stderr
        )
    assert "cannot find" in pmrec("list", "-e", "uprobe:./none:main", env=env, status=2).stderr


def test_a_breakpoint_counts_each_write(perf_events):
    need_pmu("breakpoint")
    program = workload("calls.c", "-no-pie")
    event = f"mem:{symbol_address(program, 'call_count'):#x}:w:u"
    assert counts(pmrec("stat", "--format", "csv", "-e", event, program).stderr) == {event: 100}
