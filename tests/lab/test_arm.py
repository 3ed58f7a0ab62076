"""Recording Arm's tracers, with made streams that the AUX PMU delivers."""

import pytest

from harness import pmrec, report, workload


def counts(*arguments, keys):
    rows = report("--sort", ",".join(keys), *arguments)
    return {tuple(row[key] for key in keys): int(row["samples"]) for row in rows}


@pytest.mark.parametrize("user, options", [("nobody", ""), ("root", "-a"), ("root", "-S")])
def test_spe_becomes_samples_while_recording(x86, user, options):
    x86.load(aux_name="arm_spe_0", aux_chunk=0)
    x86.install(workload("lab_spe.c"))
    script = f"cp /bin/lab_spe gone; pmrec record {options} -e arm_spe//u ./gone; rm gone"
    step = x86.run(script, user=user)
    trace = step / "trace.pmr"
    assert counts(trace, keys=["comm", "symbol"]) == {
        ("gone", "reader"): 200,
        ("second", "writer"): 400,
    }
    assert counts("--mem-mode", trace, keys=["mem", "symbol_daddr"]) == {
        ("L1 hit", "sampled_table"): 400
    }
    assert counts("-b", trace, keys=["symbol_to", "mispredict"]) == {("reader", "yes"): 200}
    assert "600 samples" in step.stderr
    # A snapshot comes when the recorder has moved on.
    assert options == "-S" or "too late" not in pmrec("report", trace).stdout


def test_spe_that_fills_its_buffer_is_warned_of(x86):
    x86.load(aux_name="arm_spe_0", aux_chunk=0)
    flood = "dd if=/dev/zero of=/proc/lab_aux bs=1M count=1; sleep 1; echo >/proc/lab_aux"
    step = x86.run(f"taskset 1 pmrec record -m 64K,16K -e arm_spe//u sh -c '{flood}'")
    assert "its AUX buffer was full" in pmrec("report", step / "trace.pmr").stdout
