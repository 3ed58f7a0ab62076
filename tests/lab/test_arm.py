"""Recording Arm's tracers, with made streams that the AUX PMU delivers."""

from pathlib import Path

import pytest

import etm_traces
from etm_traces import RAW, Settings, Unit, frames
from harness import need_feature, need_program, pmrec, report, workload
from perf_data import perf
from pt_traces import addresses


def counts(*arguments, keys):
    rows = report("--sort", ",".join(keys), *arguments)
    return {tuple(row[key] for key in keys): int(row["samples"]) for row in rows}


def most_of(count):
    """SPE is stopped while its buffer is emptied, which under QEMU can last for several records."""
    return pytest.approx(0.9 * count, abs=0.1 * count)


@pytest.mark.parametrize("user, options", [("nobody", ""), ("root", "-a"), ("root", "-S")])
def test_spe_becomes_samples_while_recording(x86, user, options):
    x86.load(aux_name="arm_spe_0", aux_chunk=0)
    x86.install(workload("lab_spe.c"))
    script = f"cp /bin/lab_spe gone; pmrec record {options} -e arm_spe//u ./gone; rm gone"
    step = x86.run(script, user=user)
    trace = step / "trace.pmr"
    assert counts(trace, keys=["comm", "symbol"]) == {
        ("gone", "reader"): most_of(200),
        ("second", "writer"): most_of(400),
    }
    assert counts("--mem-mode", trace, keys=["mem", "symbol_daddr"]) == {
        ("L1 hit", "sampled_table"): most_of(400)
    }
    assert counts("-b", trace, keys=["symbol_to", "mispredict"]) == {("reader", "yes"): most_of(200)}
    assert f"{sum(counts(trace, keys=['comm']).values())} samples" in step.stderr
    # A snapshot comes when the recorder has moved on.
    assert options == "-S" or "too late" not in pmrec("report", trace).stdout


def test_spe_that_fills_its_buffer_is_warned_of(x86):
    x86.load(aux_name="arm_spe_0", aux_chunk=0)
    flood = "dd if=/dev/zero of=/proc/lab_aux bs=1M count=1; sleep 1; echo >/proc/lab_aux"
    step = x86.run(f"taskset 1 pmrec record -m 64K,16K -e arm_spe//u sh -c '{flood}'")
    assert "its AUX buffer was full" in pmrec("report", step / "trace.pmr").stdout


CORESIGHT_TERMS = {
    "cycacc": "config:12",
    "contextid1": "config:14",
    "contextid2": "config:15",
    "timestamp": "config:28",
    "retstack": "config:29",
    "sinkid": "config2:0-31",
}


def coresight_sysfs(settings):
    """The files of the PMU, but for its type. The module cannot make nested folders."""
    files = {f"format/{term}": bits for term, bits in CORESIGHT_TERMS.items()}
    files["format/contextid"] = CORESIGHT_TERMS["contextid2" if settings.ete else "contextid1"]
    files["sinks/tmc_etr0"] = "0x2c8e4d6b"
    names = [f"trcidr/trcidr{n}" for n in (0, 1, 2, 8)] + ["mgmt/trcauthstatus", "mgmt/trcdevarch"]
    for cpu in 0, 1:
        *registers, source = settings.registers(cpu)[5:]
        files |= {f"cpu{cpu}/{name}": hex(value) for name, value in zip(names, registers)}
        files[f"cpu{cpu}/ts_source"] = str(source)
    folder = "sys/bus/event_source/devices/cs_etm"
    return {f"{folder}/{name}": f"{text}\n".encode() for name, text in files.items()}


@pytest.mark.parametrize("ete, terms, user", [(False, "@tmc_etr0", "root"), (True, "", "nobody")])
def test_coresight_is_recorded_with_what_decoders_need(x86, ete, terms, user):
    need_feature("opencsd")
    program = workload("sorting.c", "-static", compiler="aarch64-linux-gnu-gcc")
    ran = etm_traces.emulate(need_program("qemu-aarch64"), program, "3")
    settings = Settings(ete=ete, kernel_time=False)

    def stream(tid):
        data = Unit(settings, tid=tid).run(ran.path).finish()
        return data if ete else frames([(0x10, data)])

    # A kernel that does not set the context register leaves it 0.
    files = {**coresight_sysfs(settings), "sorting": program.read_bytes(), "stream": stream(0)}
    x86.load(aux_name="cs_etm", aux_chunk=0, aux_flags=RAW * ete)
    x86.install(workload("lab_stream.c", "-fPIE", "-pie"))
    script = f"""
        cp -r sys own; cp /sys/bus/event_source/devices/cs_etm/type own/bus/*/devices/cs_etm
        mkdir own/devices; ln -s /sys/devices/system own/devices
        PMREC_SYSFS=own taskset 1 pmrec record -e cs_etm/{terms}/u lab_stream sorting stream
    """
    step = x86.run(script, files=files, user=user)
    attr = step.opened("cs_etm")[-1]
    assert (attr["config"], attr["config2"]) == (settings.config(), 0x2C8E4D6B * bool(terms))
    trace, symfs = step / "trace.pmr", step / "symfs"
    (symfs / "step").mkdir(parents=True)
    (symfs / "step/files").symlink_to(step.folder)
    pmrec("export", "-o", "perf.data", trace)
    # perf knows the thread from that register alone.
    tid = int(report("--sort", "tid", "--symfs", symfs, trace)[0]["tid"])
    Path("perf.data").write_bytes(Path("perf.data").read_bytes().replace(stream(0), stream(tid)))
    words = "script", "--itrace=i1i", "-Fip", "--symfs", symfs
    for listing in pmrec(*words, trace).stdout, perf(*words).stdout:
        is_same = [int(ip, 16) for ip in listing.split()] == addresses(ran.path)
        assert is_same


def test_coresight_without_a_description_is_warned_of(x86):
    x86.load(aux_name="cs_etm")
    assert "sysfs describes no ETMv4 or ETE" in x86.run("pmrec record -e cs_etm//u true").stderr
