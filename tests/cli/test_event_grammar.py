"""Spellings, and the attrs that they give on made-up machines. Nothing here opens an event."""

import platform
import re

import pytest

from fake_sysfs import encode, fields, hybrid, intel, make_sysfs
from harness import need_program, pmrec, pmrec_json, run

USER = {"exclude_user": False, "exclude_kernel": True, "exclude_hv": True}
CYCLES = {"pmu": "cpu", "type": 4, "config": 0x3C}

SPELLINGS = {
    "r003c:upp": {**CYCLES, **USER, "precise_ip": 2},
    "cpu/event=0x3c,umask=0x0/upp": {**CYCLES, **USER, "precise_ip": 2},
    "CPU/Event = 60, UMASK=0/:u": {**CYCLES, **USER},
    "cpu/r003c/": {**CYCLES, "exclude_kernel": False},
    "cpu/r003c,cmask=1,inv,edge/": {"config": 0x0184003C},
    "cpu/mem-loads/": {"config": 0x1CD, "config1": 3},
    "cpu/mem-loads,ldlat=30/P": {"config": 0x1CD, "config1": 30, "precise_max": True},
    "cpu/ldlat=4,mem-loads/": {"config1": 4},
    "Mem-Loads/ldlat=64/k": {"config1": 64, "exclude_user": True, "exclude_kernel": False},
    "cpu/event=0xc6,umask=1,frontend=0x12/": {"config": 0x1C6, "config1": 0x12},
    "cpu/event=0xb7,offcore_rsp=0xffffffffffffffff/": {"config1": 2**64 - 1},
    "cpu/config=1,config1=2,config2=3,config3=4,config4=5/": {"config3": 4, "config4": 5},
    "cpu/event=1,name='a, b/c',period=1000/": {"name": "a, b/c", "sample_period": 1000},
    "cycles/freq=99/": {"type": 0, "config": 0, "sample_freq": 99, "sample_period": 0},
    "cpu/instructions/": {"type": 0, "config": 1},
    "branch-instructions": {"type": 0, "config": 4},
    "branches/cmask=1/": {"type": 4, "config": 0x010000C4},
    "cpu.branch-instructions": {"type": 4, "config": 0xC4},
    "L1-dcache-load-misses": {"type": 3, "config": 0x10000},
    "dtlb-stores": {"type": 3, "config": 0x103},
    "LLC-misses": {"type": 3, "config": 0x10002},
    "software.page-faults": {"pmu": "software", "type": 1, "config": 2},
    "tsc": {"pmu": "msr", "type": 10},
    "msr/tsc/": {"pmu": "msr", "type": 10},
    "power.energy-cores": {"config": 1, "unit": "Joules", "scale": 2.5e-10, "cpus": "0"},
    "read": {"pmu": "uncore_imc_free_running_0", "config": 0xFF},
    "rabc": {"type": 4, "config": 0xABC},
    "cycles:GID": {
        "exclude_host": True,
        "exclude_guest": False,
        "exclude_idle": True,
        "pinned": True,
    },
    "cycles:Heh": {"exclude_guest": True, "exclusive": True, "exclude_hv": False},
    "hardware:r003c:": {**CYCLES, "sample_period": 0},
    "hardware:r003c:1000000": {**CYCLES, "sample_period": 1000000},
    "hardware:r003c,flags=up:": {**CYCLES, **USER, "precise_ip": 1},
    "hardware:event=0x3c,umask=0x0:": CYCLES,
    "hardware:event=0x3c,umask=0x0,flags=up:1000000": {**CYCLES, **USER, "sample_period": 10**6},
    "hardware:event=0x3c,inv,cmask=1:7": {"config": 0x0180003C, "sample_period": 7},
    "hardware:branch-instructions:": {"type": 0, "config": 4},
    "hardware:cache-misses:1e6": {"type": 0, "config": 3, "sample_period": 10**6},
    "software:page-faults:100": {"type": 1, "config": 2, "sample_period": 100},
    "mem:0x1000": {"type": 5, "config1": 0x1000, "config2": 4, "bp_type": 3},
    "mem:0x1000/8:w:u": {"config2": 8, "bp_type": 2, **USER},
    "mem:4096:rw/period=5/": {"config1": 0x1000, "sample_period": 5},
    "cycles/aux-action=pause,aux-sample-size=512/": {"aux_pause": True, "aux_sample_size": 512},
    "cycles/aux-output/p": {"aux_output": True},
}


def test_each_spelling_gives_its_attr():
    rows = encode(",".join(SPELLINGS), intel())
    assert len(rows) == len(SPELLINGS)
    for (spelling, expected), row in zip(SPELLINGS.items(), rows):
        expected = {"name": spelling, **expected}
        assert {key: row[key] for key in expected} == expected


def test_a_comma_after_a_probe_can_start_the_next_event():
    rows = encode("hardware:cycles,instructions:u,software:cs:,faults", intel())
    assert fields(rows, "type", "config") == [(0, 0), (0, 1), (1, 3), (1, 2)]


def test_a_groups_modifiers_add_to_its_members():
    rows = encode("{cycles:k, instructions:p}:upSD,faults", intel())
    keys = "leader", "exclude_user", "exclude_kernel", "precise_ip", "sample_read", "pinned"
    assert fields(rows, *keys) == [
        (None, False, False, 1, True, True),
        ("cycles:k", False, True, 2, True, False),
        (None, False, False, 0, False, False),
    ]


def test_ratio_to_prev_sets_the_reload_masks_and_the_period():
    env = intel()
    rows = encode("{branch-misses/period=2000/,branches/ratio-to-prev=50/}", env)
    assert fields(rows, "config2", "sample_period") == [(0b10, 2000), (0b11, 100000)]
    rows = encode("{faults,r01,cpu/r02,period=100,ratio-to-prev=0.5/}", env)
    assert fields(rows, "config2", "sample_period") == [(0, 0), (0b100, 200), (0b110, 100)]


def test_a_field_may_be_split_over_bit_ranges():
    env = make_sysfs("amd", cpu={"type": 4, "format/event": "config:0-7,32-35"})
    assert encode("cpu/event=0x1c0/", env)[0]["config"] == 0x1000000C0


def test_an_uncore_family_gives_every_instance_on_its_cpumask():
    env = intel()
    expected = [(f"uncore_imc_{n}/cas_count_read/", 20 + n, 0x304, "0,4") for n in (0, 2, 10)]
    for spelling in "uncore_imc/%s/", "imc/%s/", "uncore_imc_*/%s/", "%s", "uncore_imc.%s":
        rows = encode(spelling % "cas_count_read", env)
        assert fields(rows, "name", "type", "config", "cpus") == expected
    assert fields(encode("uncore_imc_2/clockticks/", env), "type") == [(22,)]
    rows = encode("{imc/cas_count_read/,imc/clockticks/}", env)
    assert fields(rows, "type") == [(20,), (20,), (22,), (22,), (30,), (30,)]
    assert [row["leader"] is None for row in rows] == [True, False] * 3


def test_a_hybrid_cpu_gets_the_event_on_each_core_type_that_has_it():
    env = hybrid()
    assert fields(encode("r003c:u,instructions", env), "name", "type", "config", "cpus") == [
        ("cpu_atom/r003c/u", 10, 0x3C, "4-7"),
        ("cpu_core/r003c/u", 4, 0x3C, "0-3"),
        ("cpu_atom/instructions/", 0, 10 << 32 | 1, "4-7"),
        ("cpu_core/instructions/", 0, 4 << 32 | 1, "0-3"),
    ]
    assert fields(encode("cpu/event=1/", env), "pmu") == [("cpu_atom",), ("cpu_core",)]
    assert fields(encode("slots:u,cpu/event=1,frontend=1/,cpu_atom/r01/", env), "name") == [
        ("cpu_core/slots/u",),
        ("cpu_core/event=1,frontend=1/",),
        ("cpu_atom/r01/",),
    ]
    rows = encode("{cycles,faults}", env)
    assert fields(rows, "leader", "cpus") == [
        (None, "4-7"),
        ("cpu_atom/cycles/", "4-7"),
        (None, "0-3"),
        ("cpu_core/cycles/", "0-3"),
    ]


def test_intel_pt_has_defaults_that_terms_override():
    formats = {"pt": "0", "mtc": "9", "tsc": "10", "branch": "13", "mtc_period": "14-17"}
    files = {f"format/{name}": f"config:{bits}" for name, bits in formats.items()}
    env = make_sysfs("pt", intel_pt={"type": 8, "caps/mtc": 1, "caps/mtc_periods": "249", **files})
    assert fields(encode("intel_pt//,intel_pt/tsc=0/", env), "config") == [(0xE601,), (0xE201,)]


def test_raw_and_generic_events_encode_without_a_core_pmu():
    env = make_sysfs("empty")
    rows = encode("r003c,cpu/event=0x3c/,hardware:event=0x3c:,cycles,software.faults", env)
    assert fields(rows, "type", "config") == [(4, 0x3C)] * 3 + [(0, 0), (1, 2)]
    assert "no core PMU" in pmrec("list", "-e", "cpu/mem-loads/", env=env, status=2).stderr


# The text is split where the mark must point.
MISTAKES = [
    ("", "cycels", "did you mean 'cycles'?"),
    ("faults,", "mem-laods", "did you mean 'mem-loads'?"),
    ("", "cpuu/event=1/", "did you mean 'cpu'?"),
    ("cpu/", "mem-load/", "did you mean 'mem-loads'?"),
    ("cpu/event=", "0x100/", "has 8 bits on cpu: the largest value is 0xff"),
    ("cpu/event=1,", "umsk=2/", "did you mean 'umask'?"),
    ("cpu/event=1,", "wrong=2/", "cpu has the terms: acr_mask any cmask edge event"),
    ("cpu/event=", "3c/", "in hexadecimal after 0x"),
    ("cpu/config=", "0x10000000000000000/", "up to 64 bits"),
    ("cpu/event=1,", "event=2/", "given twice"),
    ("cpu/event=1", "", "expected '/'"),
    ("cpu/event=", "/", "expected a value"),
    ("cpu/name=", "'open/", "not closed"),
    ("cycles/period=", "0/", "must be from 1"),
    ("cycles/period=", "2.5/", "not a number"),
    ("", "duration_time", "only 'pmrec stat -e' works out"),
    ("cycles/period=9,", "freq=9/", "either a period or a frequency"),
    ("cycles/", "umask=1/", "unknown term 'umask'"),
    ("cycles/aux-action=", "stop/", "start-paused, pause or resume"),
    ("cycles:u", "x", "unknown modifier 'x'"),
    ("r003c:ppp", "p", "highest precise level"),
    ("cpu/event=1/u", "z", "unknown modifier 'z'"),
    ("hardware:r003c,flags=u", "q:", "unknown modifier 'q'"),
    ("hardware:r003c:", "up", "flags=up"),
    ("{cycles,faults", "", "expected ',' or '}'"),
    ("{cycles,", "{faults}}", "expected an event"),
    ("cycles,", "", "expected an event"),
    ("cycles ", "faults", "expected ','"),
    ("", "", "expected an event"),
    ("", "cycles/ratio-to-prev=2/", "needs a group"),
    ("mem:", "main", "not an address"),
    ("mem:0x10:", "rx", "not both"),
    ("uprobe:/bin/sh", "", "expected ':'"),
]


def test_an_error_points_at_the_mistake_and_says_what_would_fit():
    env = intel()
    for before, after, advice in MISTAKES:
        errors = pmrec("list", "--encode", before + after, env=env, status=2).stderr
        assert advice in errors, before + after
        _, text, mark = errors.splitlines()[:3]
        assert text.strip() == (before + after).strip()
        assert mark.index("^") == len(before) + 4, errors


def test_a_parameter_must_be_given():
    files = {"format/core": "config:16-31", "format/offset": "config:0-7"}
    env = make_sysfs("power", hv={"type": 9, "events/runs": "offset=0x20,core=?", **files})
    assert encode("hv/runs,core=3/", env)[0]["config"] == 0x30020
    errors = pmrec("list", "--encode", "hv/runs/", env=env, status=2).stderr
    assert "parameter 'core'" in errors and "write hv/runs,core=N/" in errors


def test_a_malformed_entry_is_named_and_the_rest_works():
    env = make_sysfs(
        "damaged",
        typeless={"events/lost": "event=1"},
        masked={"type": 12, "cpumask": "9-1"},
        pmu={
            "type": 9,
            "format/event": "config:0-7",
            "format/wide": "config:60-70",
            "format/far": "config9:0",
            "events/good": "event=1",
            "events/garbled": "abc",
            "events/scaled": "event=2",
            "events/scaled.scale": "much",
        },
    )
    result = pmrec("list", "--format", "json", "pmu", env=env)
    assert re.findall(r'"name": ?"(\w+)"', result.stdout) == ["good"]
    for entry in "typeless", "masked", "format/wide", "format/far", "garbled", "scaled.scale":
        assert entry in result.stderr
    assert encode("good", env)[0]["config"] == 1
    assert "'abc'" in pmrec("list", "-e", "pmu/garbled/", env=env, status=1).stderr


def test_a_wrong_sysfs_folder_is_an_error():
    assert "PMREC_SYSFS" in pmrec("list", env={"PMREC_SYSFS": "missing"}, status=1).stderr


def test_list_shows_events_by_pmu_and_folds_instances():
    env = intel()
    text = pmrec("list", env=env).stdout
    assert "uncore_imc (3 instances, on CPUs 0,4; terms: event umask)" in text
    assert re.search(r"cas_count_read +event=0x04,umask=0x03 +\[MiB\]", text)
    assert re.search(r"page-faults, faults .* Page faults", text)

    def names(*patterns):
        return fields(pmrec_json("list", *patterns, env=env), "pmu", "name")

    assert names("ENERGY-C") == [("power", "energy-cores")]
    assert names("mem-*", "msr") == [("cpu", "mem-loads"), ("msr", "tsc")]
    assert names("uncore_imc_2") == [("uncore_imc", "cas_count_read"), ("uncore_imc", "clockticks")]
    assert ("cpu", "cycles") in names("hw") and ("msr", "tsc") in names("pmu")
    assert names("nothing-like-it") == []
    assert "no event matches" in pmrec("list", "nothing-like-it", env=env).stderr


def test_every_listed_name_can_be_encoded():
    env = intel()
    events = [row for row in pmrec_json("list", env=env) if row["kind"] != "group"]
    assert {"hardware", "cache", "software", "sysfs"} <= {row["kind"] for row in events}
    assert len(encode(",".join(row["name"] for row in events), env)) >= len(events)


def test_names_from_sysfs_stay_text():
    env = make_sysfs("odd", pmu={"type": 9, "events/\033[31m": "config=1"})
    assert "\\x1b[31m" in pmrec("list", env=env).stdout


def test_every_corpus_tree_can_be_listed(corpus):
    trees = sorted((corpus / "sysfs").iterdir())
    assert trees
    for tree in trees:
        assert pmrec_json("list", "software", env={"PMREC_SYSFS": tree})


def perf_encoding(spelling, tree):
    """The first attr that perf prepares. Whether this machine can open it does not matter."""
    command = "perf", "stat", "-vv", "-e", spelling, "true"
    output = run(*command, env={"SYSFS_PATH": tree}, status=None).stderr
    attr = output.split("perf_event_attr:")[1].split("-----")[0]
    values = re.findall(r"^\s+(?:{ \w+, )?(type|config\d?)(?: })?\s+(\w+)", attr, re.MULTILINE)
    return {"config": 0, "config1": 0, "config2": 0} | {key: int(value, 0) for key, value in values}


def test_encodings_agree_with_perf_on_a_real_broadwell(corpus):
    need_program("perf")
    if platform.machine() != "x86_64":
        pytest.skip("perf knows Intel PT's defaults only on x86")
    tree = corpus / "sysfs/real-intel-broadwell-ep"
    files = tree.glob("bus/event_source/devices/*/events/*")
    spellings = [f"{file.parts[-3]}/{file.name}/" for file in sorted(files) if not file.suffix]
    spellings += ["intel_pt//", "cpu/event=0xb7,umask=1,offcore_rsp=0x3fbc000491,cmask=2,inv/"]
    assert len(spellings) > 40
    rows = encode(",".join(spellings), {"PMREC_SYSFS": tree})
    for spelling, row in zip(spellings, rows, strict=True):
        expected = perf_encoding(spelling, tree)
        assert {key: row[key] for key in expected} == expected, spelling
