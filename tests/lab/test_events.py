"""Events reach a PMU as they were spelled, and what it lacks is lowered, replaced or explained."""

import pytest

from harness import pmrec, pmrec_json, report, shares, workload


@pytest.fixture
def guest(x86_session):
    """Unlike `x86`, leaves it to the test to load the module."""
    x86_session.install(workload("split.c"))
    return x86_session


def recorded(step, pmu="cpu"):
    """The attrs of the real recording, which come after those of the trials."""
    return [attr for attr in step.opened(pmu) if attr["cpu"] >= 0 and attr["inherit"]]


def refusal(guest, options, **keywords):
    step = guest.run(f"pmrec record {options} touch started", status=125, **keywords)
    assert not (step / "started").exists()
    return step.stderr


def event_names(trace):
    return [event["name"] for event in pmrec_json("info", trace)["events"]]


def test_a_precise_raw_event_from_the_command_line_to_the_report(guest):
    guest.load()
    step = guest.run("pmrec record --strict -F 1000 -e r003c:upp split 800", user="nobody")
    attr = recorded(step)[-1]
    keys = "type", "config", "precise_ip", "exclude_user", "exclude_kernel", "exclude_hv"
    assert [attr[key] for key in keys] == [4, 0x3C, 2, 0, 1, 1]
    trace = step / "trace.pmr"
    assert event_names(trace) == ["r003c:upp"]
    profile = shares(trace)
    assert profile["three_quarters"] > profile["one_quarter"] > 10
    assert "100% exact" in pmrec("report", trace).stdout.replace(".0%", "%")


def test_extra_registers_reach_the_pmu(guest):
    guest.load()
    events = "cpu/mem-loads,ldlat=30/uP,cpu/event=0xc6,umask=1,frontend=0x12/upp"
    step = guest.run(
        f"pmrec record --strict -e {events} -e hardware:r01b7,offcore_rsp=0x491:9000 true"
    )
    seen = {attr["config"]: (attr["config1"], attr["precise_ip"]) for attr in recorded(step)}
    assert seen == {0x1CD: (30, 2), 0x1C6: (0x12, 2), 0x1B7: (0x491, 0)}
    assert "not with this config1" in refusal(guest, "-e cpu/mem-loads,config1=0x10000/")


def test_a_precise_level_that_the_pmu_lacks_is_lowered_or_refused(guest):
    guest.load()
    step = guest.run("pmrec record -e r003c:uppp split 50")
    assert recorded(step)[-1]["precise_ip"] == 2
    notice = "r003c:uppp is lowered to precise level 2"
    assert notice in step.stderr
    result = pmrec("report", step / "trace.pmr")
    assert notice in result.stdout + result.stderr
    [event] = pmrec_json("info", step / "trace.pmr")["events"]
    assert (event["name"], event["requested"]) == ("r003c:upp", "r003c:uppp")
    assert "not at precise level 3" in refusal(guest, "--strict -e r003c:uppp")


def test_groups_that_do_not_fit(guest):
    guest.load()
    group = "{r01,r02,r03,r04,r05}"
    assert "does not fit in the group of r01" in refusal(guest, f"-e {group}")
    step = guest.run(f"pmrec record -F 100 -e {group}:W true")
    assert "take turns" in step.stderr
    assert {attr["config"] for attr in recorded(step)} == {1, 2, 3, 4, 5}


def test_refusals_name_their_cause(guest):
    guest.load()
    assert "does not have this event" in refusal(guest, "-e L1-dcache-stores")
    assert "not with this branch stack" in refusal(guest, "-j ind_call -e cycles")
    assert "needs a group led by an AUX event" in refusal(guest, "-e cycles/aux-action=pause/")
    errors = refusal(guest, "", user="nobody", sysctls={"perf_event_paranoid": 3})
    assert "sudo sysctl kernel.perf_event_paranoid=2" in errors


def test_ratio_to_prev_reloads_counters(guest):
    guest.load(acr=True, max_precise=1)
    step = guest.run(
        "pmrec record -c 1000000 -e {instructions,cycles/ratio-to-prev=0.4/}:P split 100"
    )
    seen = {
        a["config"]: (a["config2"], a["sample_period"], a["precise_ip"]) for a in recorded(step)
    }
    assert seen == {1: (0b10, 1000000, 1), 0: (0b11, 400000, 1)}
    assert step.journal["reloads"] > 0 and "lowered" not in step.stderr


@pytest.mark.parametrize(
    "fault, cause", [("interrupts", "never delivers a sample"), ("sampling", "has no interrupt")]
)
def test_a_pmu_that_cannot_sample_gives_way_to_the_timer(guest, fault, cause):
    guest.load(**{fault: False})
    step = guest.run("pmrec record -F 500 -e r003c:upp split 200")
    assert cause in step.stderr
    assert event_names(step / "trace.pmr") == ["cpu-clock:u"]
    assert "three_quarters" in shares(step / "trace.pmr")
    assert cause in refusal(guest, "--strict -e cycles")
    assert "sample" in refusal(guest, "-e instructions")


def test_precise_events_that_never_arrive_are_lowered(guest):
    guest.load(precise_interrupts=False)
    step = guest.run("pmrec record -F 500 -e r003c:upp split 200")
    assert "lowered to precise level 0" in step.stderr and "never deliver" in step.stderr
    assert "three_quarters" in shares(step / "trace.pmr")
    assert recorded(guest.run("pmrec record --strict true"))[-1]["precise_ip"] == 0


def test_only_the_sampling_member_of_a_group_is_precise(guest):
    guest.load()
    step = guest.run("pmrec record --strict -F 100 -e {r003c,r00c0}:Spp true")
    assert {(a["config"], a["precise_ip"]) for a in recorded(step)} == {(0x3C, 2), (0xC0, 0)}


def test_a_hybrid_cpu_is_sampled_on_both_core_types(guest):
    guest.load(hybrid=True)
    script = "taskset 1 split 100; taskset 2 split 100"
    step = guest.run(f"pmrec record --strict -F 500 -e r003c:upp,instructions:u sh -c '{script}'")
    assert {attr["cpu"] for attr in recorded(step, "cpu_core")} == {0}
    assert {attr["cpu"] for attr in recorded(step, "cpu_atom")} == {1}
    rows = report("--sort", "cpu", step / "trace.pmr")
    assert {(row["event"], int(row["cpu"])) for row in rows} == {
        ("cpu_core/r003c/upp", 0),
        ("cpu_atom/r003c/upp", 1),
        ("cpu_core/instructions/u", 0),
        ("cpu_atom/instructions/u", 1),
    }


def test_an_arm64_trace_of_raw_cycles_reports_here(arm64, arm64_workload):
    arm64_workload("split.c")
    step = arm64.run("pmrec record --strict -e r11:u split 100", user="nobody")
    assert event_names(step / "trace.pmr") == ["r11:u"]
    profile = shares(step / "trace.pmr")
    assert profile["three_quarters"] == pytest.approx(75, abs=5)
    assert profile["one_quarter"] == pytest.approx(25, abs=5)
    assert "cycles is r11" in arm64.run("pmrec stat -e r003c true").stderr
