"""pmrec sysinfo on this machine. The lab checks its answers about core and AUX PMUs."""

import json
import os
import re
import resource

import pytest

from fake_sysfs import make_sysfs
from harness import PMREC, need_root, pmrec, pmrec_json, run, sysctl, unprivileged, workload

pytestmark = pytest.mark.usefixtures("perf_events")

AUX = ["aux_start_paused", "aux_pause", "aux_resume", "aux_sample"]
SOFTWARE = ["count", "sample", "leader_sampling", "software_grouping", "inherit", "freq"]
SOFTWARE += ["write_backward", "pinned", "exclusive"]


def by_name(items):
    return {item["name"]: item for item in items}


def test_the_software_pmu_and_the_settings():
    survey = pmrec_json("sysinfo", "software")
    [pmu] = survey["pmus"]
    assert (pmu["name"], pmu["type"], pmu["max_group_size"]) == ("software", 1, 64)
    assert all(pmu["features"][name] is True for name in SOFTWARE)
    assert all(pmu["features"][name] is False for name in ["acr", "exact", *AUX])
    assert pmu["sample_types"]["callchain"] and pmu["sample_types"]["branch_stack"] is False
    assert int(pmu["user_registers"], 16).bit_count() >= 16
    assert survey["machine"]["paranoid"] == sysctl("kernel.perf_event_paranoid")
    assert survey["machine"]["kernel"] == os.uname().release
    assert by_name(survey["abilities"])["own_programs"]["possible"]


def test_every_pmu_has_a_row_and_every_null_a_reason():
    survey = pmrec_json("sysinfo")
    instances = {name for pmu in survey["pmus"] for name in pmu["instances"]}
    assert instances == set(os.listdir("/sys/bus/event_source/devices"))
    for pmu in survey["pmus"]:
        assert {*SOFTWARE, *AUX, "format_lost", "acr"} <= set(pmu["features"])
        assert all(pmu["untested"][key] for key, value in pmu["features"].items() if value is None)


def test_probes_on_a_function_really_fire():
    need_root("a uprobe")
    pmus = by_name(pmrec_json("sysinfo")["pmus"])
    if "uprobe" not in pmus:
        pytest.skip("this kernel has no uprobe PMU")
    assert pmus["uprobe"]["features"]["count"] and pmus["uprobe"]["features"]["sample"]
    assert pmrec_json("sysinfo", "uprobe")["pmus"][0]["features"]["inherit"] is False


def test_missing_permission_is_not_shown_as_missing_hardware():
    if sysctl("kernel.perf_event_paranoid") != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    survey = pmrec_json("sysinfo", **unprivileged())
    pmus = by_name(survey["pmus"])
    assert pmus["software"]["features"]["sample"] is True
    assert pmus["software"]["features"]["per_cpu"] is None
    for name in pmus.keys() & {"msr", "uprobe", "power"}:
        assert pmus[name]["features"]["count"] is None and pmus[name]["max_group_size"] is None
        assert pmus[name]["untested"]["count"] == "not permitted"
    abilities = by_name(survey["abilities"])
    assert "sudo sysctl kernel.perf_event_paranoid=1" in abilities["kernel"]["remedy"]
    assert "sudo sysctl kernel.perf_event_paranoid=0" in abilities["whole_cpus"]["remedy"]


def test_a_container_is_reported():
    survey = json.loads(run(workload("contained.c"), PMREC, "sysinfo", "--format=json").stdout)
    assert survey["machine"]["blocked_by_container"]
    assert all(pmu["features"]["open"] is None for pmu in survey["pmus"])
    assert "--cap-add PERFMON" in by_name(survey["abilities"])["own_programs"]["remedy"]


def test_identical_instances_fold_and_no_descriptor_leaks():
    # Each instance is really the software PMU, and one leak in each would pass the limit.
    env = make_sysfs("sys", **{f"box_{n}": {"type": 1} for n in range(40)})

    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80))

    [pmu] = pmrec_json("sysinfo", env=env, preexec_fn=limit_descriptors)["pmus"]
    assert (pmu["name"], len(pmu["instances"]), pmu["max_group_size"]) == ("box", 40, 64)


def test_the_text_fits_a_terminal_and_ends_with_what_to_do():
    text = pmrec("sysinfo", "software").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"^software +yes +yes", text, re.MULTILINE)
    assert text.index("You can\n") > text.index("Sample fields")


def test_an_unknown_pmu_is_a_usage_error():
    assert "did you mean 'software'?" in pmrec("sysinfo", "sofware", status=2).stderr
    env = make_sysfs("sys", software={"type": 1})
    assert "no core PMU" in pmrec("sysinfo", "cpu", env=env, status=1).stderr
    assert "skid was not measured" in pmrec("sysinfo", "--skid", env=env).stderr
