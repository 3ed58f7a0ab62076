"""--sort type,field, and the same names beside the instructions of annotate."""

import platform
import re
import shutil
from pathlib import Path

import pytest

import perf_data as made
from harness import CLOCK, SOURCE, WORKLOADS, need_feature, need_program, pmrec, report, run, workload

ARM64 = "aarch64-linux-gnu-gcc"
COMPILERS = ["gcc", "clang", "g++", "clang++"]


@pytest.fixture(autouse=True)
def decoder():
    need_feature("zydis")


def chase(compiler, *flags):
    return workload("chase.c", "-w", *flags, compiler=compiler)


def members(*arguments):
    """The share of each member among the samples that the filter keeps."""
    rows = report("--sort", "type,field", "--percentage", "relative", *arguments)
    return {(row["type"], row["field"]): float(row["percent"]) for row in rows}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_timer_finds_the_member_that_is_waited_for(perf_events, compiler):
    program = chase(compiler)
    modes = " ".join(f"{program} {mode} 700000;" for mode in ("pointer", "inner", "index", "address"))
    pmrec("record", *CLOCK, "sh", "-c", modes)
    expected = {
        "by_pointer": ("struct node", "next"),
        "by_inner_member": ("struct node", "link.target"),
        "by_index": ("struct node", "successor"),
    }
    for function, member in expected.items():
        assert members("--symbol", function)[member] >= 80, function
    assert members("--symbol", "by_address") == {("[unknown]", "[unknown]"): 100}
    assert "types are an estimate" in pmrec("report", "--sort", "type").stdout
    assert re.search(r"mov .* # struct node\.next\n", pmrec("annotate", "by_pointer").stdout)


def instructions(program):
    """The function, address and text of each. In these programs an address is a file offset."""
    function = None
    listing = run(need_program("llvm-objdump"), "-dC", "--no-show-raw-insn", program).stdout
    for line in listing.splitlines():
        if found := re.match(r"[0-9a-f]+ <(\w+)[^>]*>:", line):
            function = found[1]
        elif found := re.match(r" +([0-9a-f]+):\s+(.*)", line):
            yield function, int(found[1], 16), found[2]


def sample_each(program, addresses, exact=True):
    """A recording with one sample at each address, whose period is that address."""
    base = 0x10000000
    flag = 1 << 14 if exact else 0
    samples = [made.sample(base + address, period=address) for address in addresses]
    marked = [made.record(9, sample[8:], made.USER | flag) for sample in samples]
    return made.write_file(made.mmap(str(program), base, 0x100000), *marked)


def accesses(program):
    """For each function, the members that its instructions access."""
    sample_each(program, [address for _, address, _ in instructions(program)])
    found = {}
    for row in report("--sort", "symbol,type,field", "perf.data"):
        if row["type"] != "[unknown]":
            name = f"{row['type']}.{row['field']}".removesuffix(".[none]")
            found.setdefault(row["symbol"].split("(")[0], set()).add(name.replace("long int", "long"))
    return found


def stated_accesses(source):
    """A comment `/* accesses: A, B */` stands before each function of the workload."""
    pattern = r"/\* accesses: ?(.*?) \*/\nKEPT [^(]*?(\w+)\("
    found = re.findall(pattern, (WORKLOADS / source).read_text())
    return {function: set(names.split(", ")) - {"nothing"} for names, function in found}


BUILDS = {
    "gcc": ("gcc",),
    "clang": ("clang",),
    "gcc, DWARF 4": ("gcc", "-gdwarf-4"),
    "gcc, split DWARF": ("gcc", "-gsplit-dwarf"),
    "clang, split DWARF": ("clang", "-gsplit-dwarf"),
    "gcc, type units": ("gcc", "-fdebug-types-section"),
    "gcc, compressed": ("gcc", "-gz"),
    "gcc, LTO": ("gcc", "-flto"),
    "gcc, arm64": (ARM64,),
    "clang, arm64": ("clang", "--target=aarch64-linux-gnu"),
}


def assert_accesses_are_as_stated(source, program):
    stated, found = stated_accesses(source), accesses(program)
    assert len(stated) > 3
    assert {function: found.get(function, set()) for function in stated} == stated


@pytest.mark.parametrize("build", BUILDS)
def test_each_way_to_reach_a_member_in_c(build):
    compiler, *flags = BUILDS[build]
    if "arm64" in build:
        need_program(ARM64)
    # Split DWARF is written into the current folder.
    layout = "-Wl,-z,noseparate-code"
    source = WORKLOADS / "members.c"
    run(need_program(compiler), "-O2", "-g", "-fPIE", "-pie", layout, *flags, source, "-o", "members")
    assert_accesses_are_as_stated("members.c", Path("members").resolve())


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_each_way_to_reach_a_member_in_cpp(compiler):
    assert_accesses_are_as_stated("members.cc", workload("members.cc", compiler=compiler))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_unoptimized_code_keeps_its_pointers_on_the_stack(compiler):
    found = accesses(chase(compiler, "-O0"))
    assert found["by_pointer"] == {"struct node.next", "struct node *", "long"}


@pytest.mark.parametrize("compiler, load", [("gcc", r"movq\s+8\("), (ARM64, r"ldr\s.*#8\]")])
def test_only_an_imprecise_sample_is_charged_to_the_instruction_before(compiler, load):
    program = chase(compiler)
    code = [it for it in instructions(program) if it[0] == "by_pointer"]
    after = next(code[i + 1][1] for i, (*_, text) in enumerate(code) if re.match(load, text))
    for exact, member in (False, ("struct node", "next")), (True, ("[unknown]", "[unknown]")):
        trace = sample_each(program, [after], exact)
        assert members(trace) == {member: 100}
        assert ("estimate" in pmrec("report", "--sort", "type", trace).stdout) != exact


def test_a_sample_where_two_paths_meet_is_charged_to_neither():
    if platform.machine() != "x86_64":
        pytest.skip("its workload has those paths only on x86")
    program = workload("members.c")
    code = [it for it in instructions(program) if it[0] == "where_paths_meet"]
    for mnemonic, member in ("dec", ("[unknown]", "[unknown]")), ("jo", ("struct totals", "misses")):
        (address,) = [address for _, address, text in code if text.startswith(mnemonic)]
        assert members(sample_each(program, [address], exact=False)) == {member: 100}


def test_a_packed_trace_keeps_them(perf_events):
    program = shutil.copy(chase("gcc"), "chase")
    pmrec("record", *CLOCK, "./chase", "inner", 300000)
    local = members(), pmrec("annotate", "by_inner_member").stdout
    pmrec("pack")
    Path(program).unlink()
    pmrec("pack")
    assert (members(), pmrec("annotate", "by_inner_member").stdout) == local
    assert "# list_t.first" in local[1]


def test_the_fixture():
    fixture = SOURCE / "tests" / "fixtures" / "v1.1" / "types.pmr"
    assert members(fixture)["struct node", "next"] > 80


def test_without_debug_information_the_report_says_what_is_missing():
    program = chase("gcc", "-g0")
    trace = sample_each(program, [it[1] for it in instructions(program) if it[0] == "by_pointer"])
    assert members(trace) == {("[unknown]", "[unknown]"): 100}
    assert "in chase, whose types are unknown" in pmrec("report", "--sort", "type", trace).stdout
