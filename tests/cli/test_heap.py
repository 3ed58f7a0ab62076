"""record --heap gives the amounts that a program is known to allocate, in every view."""

import gzip
import shutil
import sys
from pathlib import Path

import pytest

import heaps
from background import Recorder, earlier_traces
from harness import (CLOCK, SOURCE, WORKLOADS, need_program, need_runtime, parse_csv, pmrec, pmrec_json,
                     report, run, unprivileged, workload)
from heaps import KIB, MIB, among, amounts, heap_program, record_heap, warnings_of

pytestmark = pytest.mark.usefixtures("perf_events")
FIXTURE = SOURCE / "tests" / "fixtures" / "v1.1" / "heap.pmr"
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]

# For one round of `heap family`: each function's calls and bytes.
FAMILY = {
    "small": (1, 24),
    "with_calloc": (1, 300),
    "with_realloc": (3, 200_150),
    "with_alignment": (4, 7024),
    "with_strdup": (1, 12),
    "with_nothing": (1, 0),
    "leak": (1, 1000),
}
OPERATORS = {
    "with_new": (3, 300),
    "with_array": (3, 600),
    "with_aligned_new": (3, 768),
    "with_aligned_array": (3, 1152),
    "with_vector": (4, 15),
    "leak_new": (1, 5000),
}


def assert_rounds(found, expected, rounds):
    for index, event in enumerate(["alloc-count", "alloc-bytes"]):
        assert among(found[event], expected) == {f: rounds * n[index] for f, n in expected.items()}


def assert_family(found):
    assert_rounds(found, FAMILY, 10)
    nothing = dict.fromkeys([*FAMILY, "spike"], 0)
    live = nothing | {"leak": 10_000, "with_failures": 777}
    assert among(found["live-bytes"], live) == live
    assert among(found["peak-bytes"], live) == live | {"spike": 5 * MIB}


def assert_operators(found):
    assert_rounds(found, OPERATORS, 10)
    assert among(found["live-bytes"], OPERATORS) == dict.fromkeys(OPERATORS, 0) | {"leak_new": 50_000}


def need_library(name):
    path = Path(run("gcc", f"-print-file-name={name}").stdout.strip())
    return path if path.is_absolute() else pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    trace = tmp_path_factory.mktemp("heap") / "family.pmr"
    record_heap(heap_program(), "family", 10, output=trace)
    return trace


def test_every_call_of_the_malloc_family(family):
    assert_family(amounts(family))
    assert amounts(family, key="symbol") == amounts(family)
    assert "heap profile" not in warnings_of(family)


def test_the_trace_of_release_1_1():
    assert_family(amounts(FIXTURE))


def test_an_ordinary_user():
    record_heap(heap_program(), "family", 10, **unprivileged())
    assert_family(amounts())


def test_musl():
    record_heap(heap_program(compiler="musl-gcc"), "family", 10)
    assert_family(amounts())
    record_heap(heap_program(compiler="musl-gcc"), "tasks")
    assert among(amounts()["alloc-count"], ["in_thread", "in_child"]) == {"in_thread": 4004, "in_child": 1}


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_preloaded_allocator(allocator):
    record_heap("sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{need_library(allocator)}" {heap_program()} family 10')
    assert_family(amounts())
    assert "heap profile" not in warnings_of()


@pytest.mark.parametrize("allocator", [None, *ALLOCATORS])
def test_every_new_and_delete(allocator):
    linked = ["-Wl,--no-as-needed", need_library(allocator)] if allocator else []
    # Debian's mimalloc aborts where it should throw.
    throws = [] if allocator == "libmimalloc.so.2" else ["throw"]
    record_heap(workload("heap_operators.cc", "-std=c++17", *linked), *throws)
    assert_operators(amounts())
    assert "libstdc++" not in warnings_of("--sort", "srcline", "--symbol", "with_*")


def test_a_cxx_plugin_in_a_c_program():
    plugin = workload("heap_operators.cc", "-std=c++17", "-shared", "-fPIC")
    script = f"import ctypes; assert not ctypes.CDLL({str(plugin)!r}).use_operators()"
    record_heap("--python", "off", sys.executable, "-S", "-c", script)
    assert_operators(amounts())


def test_rust():
    if run(need_program("rustc"), "--version", status=None).returncode:
        pytest.skip("rustc has no toolchain")
    Path("heap.rs").write_text((WORKLOADS / "heap.rs").read_text())
    run("rustc", "-O", "-g", "heap.rs")
    record_heap("./heap")
    found = amounts()
    assert_rounds(found, {"heap::make_vector": (1, 3000), "heap::grow_vector": (3, 224)}, 10)
    assert found["live-bytes"]["heap::leak_box"] == 7000


@pytest.mark.parametrize("version", ["debian", "3.9", "3.14"])
def test_python_frames(version):
    python = "/usr/bin/python3" if version == "debian" else need_runtime(f"python{version}") / "bin/python"
    Path("app.py").write_text(
        "kept = []\n"
        "def hoard():\n"
        "    kept.append(bytes(3 << 20))\n"
        "def outer():\n"
        "    for _ in range(4): hoard()\n"
        "outer()\n"
    )
    result = record_heap(python, "-S", "app.py", interval="64K", **unprivileged())
    assert "set PYTHONMALLOC=malloc" in result.stderr
    peak = amounts(key="srcline")["peak-bytes"]
    assert peak.most_common(1)[0][0].endswith("app.py:3")
    assert peak.most_common(1)[0][1] == pytest.approx(12 * MIB, rel=0.05)
    folded = pmrec("export", "--format", "folded", "--frames", "managed", "-e", "peak-bytes").stdout
    assert any("outer" in line and "hoard" in line for line in folded.splitlines())


def test_the_amounts_equal_those_of_heaptrack(family):
    need_program("heaptrack_print")
    run(need_program("heaptrack"), "-o", "theirs", heap_program(), "family", 10)
    (data,) = Path().glob("theirs.*")
    ours = amounts(family)
    # heaptrack misses memalign and reallocarray's own caller, and charges strdup itself.
    functions = ["small", "with_calloc", "with_nothing", "leak", "spike"]
    for cost, event in ("allocations", "alloc-count"), ("leaked", "live-bytes"), ("peak", "peak-bytes"):
        run("heaptrack_print", data, "--flamegraph-cost-type", cost, "-F", "folded")
        assert among(heaps.folded_by_leaf("folded"), functions) == among(ours[event], functions)


def test_estimates_lie_within_their_error():
    """Twice the stated error is six standard errors, which chance never reaches."""
    record_heap(heap_program(), "mix", 300, interval="16K")
    calls = {"small": 300 * 16384, "medium": 300 * 64, "large": 300, "leak": 300}
    sizes = {"small": 16, "medium": 4 * KIB, "large": 256 * KIB, "leak": 4 * KIB}
    total = {name: calls[name] * sizes[name] for name in calls}
    truth = {"alloc-count": calls, "alloc-bytes": total, "live-bytes": {"leak": total["leak"]}}
    found, errors = amounts(), amounts(column="error")
    for event, expected in truth.items():
        for name, amount in expected.items():
            assert abs(found[event][name] - amount) <= 2 * errors[event][name] + 300, (event, name)
    # 4,800 samples have a standard error of 1.4%, and a block of 16 intervals has none.
    assert errors["alloc-bytes"]["small"] / total["small"] == pytest.approx(0.042, rel=0.1)
    assert errors["alloc-bytes"]["large"] < total["large"] / 1000
    assert "Error" in pmrec("report", "-e", "alloc-bytes").stdout


def test_the_children_of_one_process_pick_different_bytes():
    record_heap(heap_program(), "children", 200, interval="32K")
    assert 35 < amounts(column="samples")["alloc-bytes"]["in_child"] < 125


def test_threads_forks_and_execs():
    record_heap(heap_program(), "tasks")
    found = amounts()
    assert found["alloc-count"]["in_thread"] == 4004
    live = {"in_thread": 0, "leak": 3000, "in_child": 70_000, "spike": 0}
    assert among(found["live-bytes"], live) == live
    # The exec has ended the child's first heap.
    assert among(found["peak-bytes"], live) == live | {"in_child": 0, "spike": MIB}
    assert len(amounts(key="tid")["alloc-count"]) == 6


def test_the_peak_of_one_process_among_several():
    shutil.copy(heap_program(), "lesser")
    record_heap("sh", "-c", f"{heap_program()} spike 9; ./lesser spike 2")
    assert amounts()["peak-bytes"]["spike"] == 9 * MIB
    assert amounts("--comm", "lesser")["peak-bytes"]["spike"] == 2 * MIB


def test_a_killed_program_keeps_its_profile():
    record_heap(heap_program(), "killed", 40, interval="512K", status=137)
    assert amounts()["live-bytes"]["leak"] == 40 * MIB


def ask(recorder, letters):
    """Gives the time after each of the letters that `heap serve` obeys."""
    recorder.stdin.write(letters.encode())
    return [recorder.stdout.readline().split()[1].decode() for _ in letters]


def in_mib(counter):
    return {name: round(counter[name] / MIB) for name in ("leak", "spike")}


def test_live_bytes_at_a_time():
    with Recorder(*CLOCK, "--heap", heap_program(), "serve") as recorder:
        leaked, held, freed, again = ask(recorder, "lsfl")
        recorder.finish()
    for time, live, peak in [
        (f",{leaked}", (16, 0), (16, 0)),
        (f"{leaked},{held}", (16, 64), (16, 64)),
        (f"{held},{freed}", (16, 0), (16, 64)),
        (f"{freed},{again}", (32, 0), (32, 0)),
        ("0%-100%", (32, 0), (16, 64)),
    ]:
        found = amounts("--time", time)
        assert [tuple(in_mib(found[event]).values()) for event in ("live-bytes", "peak-bytes")] == [live, peak]
    assert in_mib(amounts("--time", f"{freed},{again}")["alloc-bytes"]) == {"leak": 16, "spike": 0}


@pytest.mark.parametrize("mode", ["--switch-output", "--overwrite"])
def test_each_file_of_a_series_knows_the_live_blocks(mode):
    with Recorder(*CLOCK, "--heap", mode, heap_program(), "serve") as recorder:
        for letters in "ls", "fl":
            ask(recorder, letters)
            recorder.tell("snapshot")
        recorder.finish()
    first, second = earlier_traces()
    assert in_mib(amounts(first)["live-bytes"]) == {"leak": 16, "spike": 64}
    assert in_mib(amounts(second)["live-bytes"]) == {"leak": 32, "spike": 0}
    assert in_mib(amounts(second)["alloc-bytes"]) == {"leak": 16, "spike": 0}
    assert in_mib(amounts("trace.pmr")["live-bytes"]) == {"leak": 32, "spike": 0}
    together = amounts("trace.pmr", first, second)
    assert in_mib(together["live-bytes"]) == {"leak": 32, "spike": 0}
    assert in_mib(together["peak-bytes"]) == {"leak": 16, "spike": 64}
    assert in_mib(together["alloc-bytes"]) == {"leak": 32, "spike": 64}


def test_a_pause_hides_allocations_but_no_free():
    with Recorder(*CLOCK, "--heap", heap_program(), "serve") as recorder:
        ask(recorder, "s")
        recorder.tell("disable")
        ask(recorder, "lf")
        recorder.tell("enable")
        ask(recorder, "l")
        assert "while recording was paused" in recorder.finish()
    assert in_mib(amounts()["live-bytes"]) == {"leak": 16, "spike": 0}


def test_lines_trees_and_flame_graphs(family):
    source = (WORKLOADS / "heap.c").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(source) if "calloc(10, 30)" in text)
    lines = amounts(family, key="srcline")["alloc-bytes"]
    assert [amount for place, amount in lines.items() if place.endswith(f"heap.c:{line}")] == [3000]
    rows = report("-e", "live-bytes", "--children", "--sort", "symbol", family)
    assert {row["symbol"]: row["total_period"] for row in rows}["main"] == "10777"
    assert "5.00 MiB" in pmrec("report", "-g", "-e", "peak-bytes", family).stdout
    folded = pmrec("export", "--format", "folded", "-e", "peak-bytes", family).stdout
    assert f";spike {5 * MIB}\n" in folded and "pmrec" not in folded
    assert "calloc(10, 30)" in pmrec("annotate", "-i", family, "-e", "alloc-bytes", "with_calloc").stdout
    assert amounts("--symbol", "with_strdup", family)["alloc-bytes"] == {"with_strdup": 120}


def test_pprof_knows_it_for_a_heap(family):
    pmrec("export", "-o", "heap.pb.gz", family)
    assert b"inuse_space" in gzip.decompress(Path("heap.pb.gz").read_bytes())
    for index, function, amount in [
        ("alloc_space", "with_calloc", "3000B"),
        ("alloc_objects", "with_alignment", "40"),
        ("inuse_space", "leak", "10000B"),
        ("inuse_objects", "leak", "10"),
    ]:
        options = ["-top", "-nodefraction=0", f"-{index}", *["-unit=B"] * ("space" in index)]
        top = run(need_program("go"), "tool", "pprof", *options, "heap.pb.gz", env={"HOME": Path.cwd()}).stdout
        assert [row.split()[0] for row in top.splitlines() if row.endswith(f" {function}")] == [amount]


def test_the_other_exports_keep_the_amounts(family):
    pmrec("export", "-o", "perf.data", family)
    rows = report("-e", "live-bytes", "--sort", "symbol", "perf.data")
    assert {row["symbol"]: row["period"] for row in rows}["leak"] == "10000"
    shutil.copy(family, "packed.pmr")
    pmrec("pack", "-i", "packed.pmr")
    assert_family(amounts("packed.pmr"))
    assert "heap profile" in pmrec("import", "-o", "again.pmr", family, status=1).stderr


def test_a_memory_gate(family):
    gate = "diff", "--fail-above", 15, "-e", "live-bytes,peak-bytes"
    for rounds, status in (10, 0), (11, 0), (12, 1):
        record_heap(heap_program(), "family", rounds)
        result = pmrec(*gate, family, "trace.pmr", status=status)
    assert "leak allocates more (+20.0% in live-bytes)" in result.stderr
    pmrec(*gate, "trace.pmr", family)


def test_the_gate_sees_a_first_leak_and_no_noise():
    record_heap(heap_program(), "spike", 1, output="clean.pmr")
    for name in "a.pmr", "b.pmr":
        record_heap(heap_program(), "mix", 100, interval="16K", output=name)
    pmrec("diff", "--fail-above", 10, "-e", "live-bytes", "clean.pmr", "a.pmr", status=1)
    pmrec("diff", "--fail-above", 15, "-e", "alloc-*", "a.pmr", "b.pmr")
    rows = parse_csv(pmrec("diff", "--format", "csv", "-e", "live-bytes", "clean.pmr", "a.pmr").stdout)
    assert {row["symbol"]: row["verdict"] for row in rows}["leak"] == "slower"


def test_the_cpu_profile_is_in_the_same_trace():
    record_heap(heap_program(), "mix", 300, interval="512K")
    events = {event["name"]: event["samples"] for event in pmrec_json("report")["events"]}
    assert list(events) == ["cpu-clock:u", "alloc-bytes", "alloc-count", "live-bytes", "peak-bytes"]
    assert events["cpu-clock:u"] > 0
