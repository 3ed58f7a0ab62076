"""The answers of pmrec sysinfo equal the module's configuration, and change when it does."""

import json

AUX = ["aux_start_paused", "aux_pause", "aux_resume", "aux_sample"]
ALWAYS = ["count", "leader_sampling", "software_grouping", "inherit", "freq", "write_backward"]
ALWAYS += ["pinned", "exclusive", "format_lost"]


def survey(guest, arguments="cpu lab_trace", **options):
    output = guest.run(f"pmrec sysinfo --format json {arguments}", **options).stdout
    return {pmu["name"]: pmu for pmu in json.loads(output)["pmus"]}


def answers(pmu, keys):
    return [pmu["features"][key] for key in keys]


def test_the_default_pmus(x86):
    for user in "root", "nobody":
        cpu, tracer = survey(x86, user=user).values()
        assert (cpu["max_precise"], cpu["max_group_size"], cpu["branch_depth"]) == (2, 4, 16)
        assert all(answers(cpu, [*ALWAYS, "sample", "exact", "mem_loads", "mem_stores"]))
        assert answers(cpu, ["acr", "aux", *AUX]) == [False] * 6
        filters = {name for name, works in cpu["branch_filters"].items() if works}
        assert filters == {"any", "any_call", "stack"}
        assert answers(tracer, ["aux", *AUX, "sample"]) == [True] * 5 + [False]


def test_other_counters_levels_and_abilities(x86_session):
    x86_session.load(counters=7, max_precise=3, acr=True, branches=0, exact_percent=0, aux_pause=False)
    cpu, tracer = survey(x86_session).values()
    assert (cpu["max_precise"], cpu["max_group_size"], cpu["branch_depth"]) == (3, 7, 0)
    assert answers(cpu, ["acr", "exact"]) == [True, False]
    assert answers(tracer, AUX) == [False, False, False, True]


def test_a_pmu_that_never_interrupts(x86_session):
    x86_session.load(interrupts=False, max_precise=0, aux_sample=False)
    cpu, tracer = survey(x86_session).values()
    assert answers(cpu, ["count", "sampling_opens", "sample"]) == [True, True, False]
    assert cpu["max_precise"] == 0
    assert answers(tracer, AUX) == [True, True, True, False]
    text = x86_session.run("pmrec sysinfo cpu").stdout
    assert "no sample arrives" in text and "never delivers a sample" in text


def test_each_core_type_is_tried_on_its_own_cpus(x86_session):
    x86_session.load(hybrid=True)
    pmus = survey(x86_session, "cpu")
    assert list(pmus) == ["cpu_atom", "cpu_core"]
    assert all(all(answers(pmu, ["sample", *ALWAYS])) for pmu in pmus.values())


def test_nothing_is_called_missing_when_nothing_is_permitted(x86):
    pmus = survey(x86, user="nobody", sysctls={"perf_event_paranoid": 3})
    assert answers(pmus["cpu"], ["sample", *ALWAYS]) == [None] * 10
    assert answers(pmus["lab_trace"], AUX) == [None] * 4
    assert pmus["cpu"]["max_precise"] is None


def test_skid_is_measured_at_each_level(x86):
    [cpu] = survey(x86, "--skid cpu").values()
    assert [level["precise_ip"] for level in cpu["skid"]] == [0, 1, 2]
    # The module samples by timer, so its samples fall anywhere in the loop.
    assert all(level["samples"] and level["median"] <= 2004 for level in cpu["skid"])


def test_tracepoints_and_kprobes_are_really_triggered(x86):
    script = "unshare -m sh -c 'mount -t tracefs nodev /sys/kernel/tracing; pmrec sysinfo --format json'"
    pmus = {pmu["name"]: pmu for pmu in json.loads(x86.run(script).stdout)["pmus"]}
    for name in "tracepoint", "kprobe":
        assert answers(pmus[name], ["count", "sample"]) == [True, True]


def test_arm64_accepts_precise_levels_but_is_never_exact(arm64):
    [cpu] = survey(arm64, "cpu").values()
    assert (cpu["max_precise"], cpu["max_group_size"]) == (3, 7)
    assert answers(cpu, ["count", "sample", "exact"]) == [True, True, False]
