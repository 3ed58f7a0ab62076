"""Other projects' recordings from real hardware, against what perf makes of them."""

import csv
import re
from collections import Counter
from pathlib import Path

from harness import pmrec, pmrec_json, report, shares
from perf_data import perf, private_home


def read_table(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def recordings(corpus):
    rows = read_table(corpus / "MANIFEST.tsv")
    return [row for row in rows if row["path"].startswith("perf-data/")]


def shown_binary(path):
    """perf's tables have whole paths. pmrec shows what `perf report` shows."""
    name = Path(path).name
    if name == "vmlinux":
        return "[kernel.kallsyms]"
    if name.endswith(".ko"):
        return "[" + name.removesuffix(".ko").replace("-", "_") + "]"
    jit = re.fullmatch(r"perf-(\d+)\.map", name)
    return f"[JIT] tid {jit[1]}" if jit else name


def add_up(rows):
    sums = Counter()
    for *key, samples, period in rows:
        sums[(*key, "samples")] += int(samples)
        sums[(*key, "period")] += int(period)
    return sums


def own_table(path):
    rows = report("--sort", "comm,dso", path, env=private_home())
    return add_up((r["event"], r["comm"], r["dso"], r["samples"], r["period"]) for r in rows)


# perf cannot parse simpleperf's tracing data, and so lacks this name.
RENAMED_EVENTS = {"unknown tracepoint": "sched:sched_switch"}


def expected_table(path):
    return add_up(
        (
            RENAMED_EVENTS.get(row["event"], row["event"]),
            row["comm"],
            shown_binary(row["dso"]),
            row["samples"],
            row["period_sum"],
        )
        for row in read_table(path)
        if row["kind"] == "dso"
    )


def test_every_recording_matches_its_table(corpus):
    differences = {}
    tables = 0
    for row in recordings(corpus):
        path = corpus / row["path"]
        pmrec("import", "-q", path, env=private_home())
        info = pmrec_json("info")
        assert info["samples"] == int(row["walk_samples"]), path
        assert "not be decoded" not in str(info), path
        for table in path.parent.glob(path.name + ".expected*.tsv"):
            tables += 1
            ours, theirs = own_table("trace.pmr"), expected_table(table)
            if ours != theirs:
                differences[row["path"]] = (ours - theirs, theirs - ours)
    assert tables and not differences


def script_lines(path, *options):
    """perf's lines for the samples, sorted, as the order of equal times is not fixed."""
    return sorted(perf("script", "-i", path, *options).stdout.splitlines())


def test_every_export_keeps_the_samples(corpus):
    fields = "--no-itrace", "-G", "-F", "comm,tid,event,ip,dso"
    for row in recordings(corpus):
        path = corpus / row["path"]
        pmrec("export", "-o", "out.data", path, env=private_home())
        assert own_table("out.data") == own_table(path), path
        # Most of the rest are alike, and perf takes a while over each.
        if re.search("group|hybrid|lbr-call|tracepoint", row["features"]):
            after = script_lines("out.data", *fields)
            assert len(after) >= int(row["walk_samples"]), path
            if row["perf_samples"].isdigit():
                assert after == script_lines(path, *fields), path


def test_exports_keep_chains_branches_memory_and_payloads(corpus):
    for name, fields in [
        ("quipper/perf.data.callgraph-3.4", "comm,tid,time,period,ip,dso"),
        ("quipper/perf.data.branch-4.14", "tid,time,ip,brstack"),
        ("quipper/perf.data.weight_struct", "tid,time,ip,addr,data_src,weight"),
        ("perfparser/probe.data.file", "tid,time,event,trace"),
    ]:
        path = corpus / "perf-data" / name
        pmrec("export", "-o", "out.data", path, env=private_home())
        before = script_lines(path, "-F", fields)
        assert before and script_lines("out.data", "-F", fields) == before, name


def test_branches_are_decoded_as_perf_does(corpus):
    def branches(text):
        return Counter(re.findall(r"0x\w+/0x\w+/[MP-]/[X-]/[A-]/\d+", text))

    for name in "branch-4.14", "branch_stack_spec":
        path = corpus / f"perf-data/quipper/perf.data.{name}"
        theirs = branches(perf("script", "-i", path, "-F", "brstack").stdout)
        assert theirs and branches(pmrec("script", "-F", "brstack", path).stdout) == theirs

    path = corpus / "perf-data/quipper/perf.data.branch-4.14"
    keys = "--sort", "dso_from,dso_to,mispredict"
    table = perf("report", "-i", path, "--stdio", "-n", *keys).stdout
    theirs = sorted(re.findall(r"% +(\d+) +(\S+) +(\S+) +([YN])", table))
    rows = report(*keys, path)
    ours = [(r["samples"], r["dso_from"], r["dso_to"], r["mispredict"][0].upper()) for r in rows]
    assert theirs and sorted(ours) == theirs


def test_memory_samples_are_decoded_as_perf_does(corpus):
    path = corpus / "perf-data/quipper/perf.data.weight_struct"
    fields = "-F", "addr,data_src,weight"
    text = perf("script", "-i", path, *fields).stdout
    theirs = re.findall(r"^ *(\w+) +(\w+) \|OP LOAD\|LVL (\w+).* (\d+) *$", text, re.M)
    ours = [
        (it["addr"][2:], it["data_src"][2:], it["data_source"].split()[1], str(it["weight"]))
        for it in pmrec_json("script", *fields, path)
    ]
    assert len(theirs) == 14 and ours == theirs


def test_intel_pt_packets_survive(corpus):
    def packets(path):
        dump = perf("script", "--dump-raw-trace", "-i", path).stdout
        pieces = dump.split("Intel Processor Trace data")[1:]
        return sorted(piece.split("\n\n")[0] for piece in pieces)

    path = corpus / "perf-data/quipper/perf.data.intel_pt-4.14"
    pmrec("import", path)
    pmrec("export", "-o", "out.data")
    before = packets(path)
    assert len(before) == 2 and "PSB" in before[0] and packets("out.data") == before
    decode = "--itrace=be", "-F", "comm,tid,cpu,time,ip"
    assert script_lines("out.data", *decode) == script_lines(path, *decode)

    pmrec("export", "--format", "aux", "-o", "streams")
    streams = [stream.read_bytes() for stream in Path("streams").iterdir()]
    assert len(streams) == 2 and all(stream in path.read_bytes() for stream in streams)


def test_simpleperf_brings_its_own_symbols(corpus):
    for name in "perf_display_bitmaps.data", "perf_with_trace_offcpu_v2.data", "perf_lbr.data":
        rows = report("--sort", "dso,symbol", corpus / "perf-data/simpleperf" / name)
        user = [row for row in rows if not row["dso"].startswith("[")]
        named = sum(int(row["samples"]) for row in user if "+0x" not in row["symbol"])
        assert named > 0.7 * sum(int(row["samples"]) for row in user), name
    java = shares("--children", corpus / "perf-data/simpleperf/perf_display_bitmaps.data")
    assert "android.os.Looper.loop" in java
