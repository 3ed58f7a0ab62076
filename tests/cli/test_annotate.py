"""pmrec annotate, and pmrec pack, whose traces must annotate anywhere."""

import os
import re
import shutil
from pathlib import Path

import pytest

import perf_data
import profiles
from harness import need_program, pmrec, pmrec_json, report, run, shares

HOT_LINE = "checksum.c:8  return (((sum ^ i ^ sum >> 7) * 1021 >> 1) * 1013 >> 1) * 1009 >> 1;"
INSTRUCTION = re.compile(
    r"^ *(?:([\d.]+)% +[\d,]+)? +(>?) +([0-9a-f]{6,})  [| ]*([v^]?) (\w.*)$", re.M
)


def annotate(*arguments, **options):
    return pmrec("annotate", *arguments, **options).stdout


def instructions(text):
    """By address: the share, the mark of a jump's target, the arrow of a jump, and the text."""
    found = INSTRUCTION.findall(text)
    return {int(at, 16): (share, mark, arrow, code) for share, mark, at, arrow, code in found}


def addresses(program, function, objdump="objdump"):
    listing = run(need_program(objdump), f"--disassemble={function}", "--no-show-raw-insn", program)
    return [int(at, 16) for at in re.findall(r"^ *([0-9a-f]+):\t", listing.stdout, re.M)]


def known_trace(*flags, compiler="gcc", objdump="objdump", **options):
    """Three quarters of add_up's weight are on its first instruction, with half of its samples."""
    program = profiles.build(*flags, compiler=compiler)
    add_up, publish = (addresses(program, name, objdump) for name in ("add_up", "publish"))
    places = [(add_up[0], 3)] * 100 + [(add_up[2], 1)] * 100 + [(publish[0], 1)] * 100
    profiles.samples_at(program, places, **options)
    return add_up


def delete_program():
    os.remove("checksum")
    os.remove("checksum.c")


@pytest.mark.parametrize("compiler, objdump", [("gcc", "objdump"), ("clang", "llvm-objdump")])
def test_listing(compiler, objdump):
    add_up = known_trace(compiler=compiler)
    text = annotate("--objdump", need_program(objdump))
    assert re.search(r"add_up in checksum: 80.00% of cpu-clock\S*, 200 samples", text)
    listed = instructions(text)
    assert list(listed) == add_up
    assert {at: row[0] for at, row in listed.items() if row[0]} == {
        add_up[0]: "75.00",
        add_up[2]: "25.00",
    }
    targets = {int(row[3].split()[-1], 16) for row in listed.values() if row[2]}
    assert targets and targets == {at for at, row in listed.items() if row[1]}
    assert any(row[3].endswith("<publish>") for row in listed.values())
    nested = (
        rf"sum = mix\(sum, i\);\n +\| mix \(inlined\)\n(.*\|.*\n)*?.*\| {re.escape(HOT_LINE)}\n"
    )
    assert re.search(nested, text), text


def test_choosing_a_function():
    known_trace()
    shutil.move("trace.pmr", "other")
    assert "publish in checksum: 20.00%" in annotate("publish", "other")
    assert "checksum.c" not in annotate("-i", "other", "--no-source")
    assert "'publish'" in pmrec("annotate", "-i", "other", "publsh", status=1).stderr


def test_says_when_samples_are_not_precise():
    known_trace(event=perf_data.attr())
    assert "is not precise" in annotate()
    precise = bytearray(perf_data.attr())
    precise[42] |= 1
    known_trace(event=bytes(precise))
    assert "200 of these 200 samples are not marked as precise" in annotate()


def test_changed_moved_and_missing_source():
    known_trace()
    assert "newer" not in annotate()
    os.utime("checksum.c", (0, os.stat("checksum").st_mtime + 5))
    assert "checksum.c is newer than the binary" in annotate()
    assert "newer than the binary" in pmrec("pack", "-o", "packed.pmr").stderr
    os.mkdir("moved")
    shutil.move("checksum.c", "moved")
    assert "checksum.c is newer than the binary" in annotate("packed.pmr")
    assert "checksum.c was not found" in annotate() and "checksum.c:8\n" in annotate()
    assert HOT_LINE in annotate("--source-map", f"{os.getcwd()}={os.getcwd()}/moved")


def test_source_text_stays_text():
    known_trace()
    Path("checksum.c").write_bytes(b"\x1b]0;title\x07\xff\n" * 40)
    assert r"\x1b]0;title\x07\xff" in annotate() and "\x1b" not in annotate()


def test_a_rebuilt_binary_is_refused():
    known_trace()
    profiles.build("-O1")
    failed = pmrec("annotate", status=1)
    assert "cannot annotate add_up" in failed.stderr and not instructions(failed.stdout)


def test_without_debug_information():
    add_up = known_trace("-g0")
    assert "there are no source lines" in annotate() and list(instructions(annotate())) == add_up


def test_kernel_code_needs_the_matching_vmlinux():
    text, slide = perf_data.KERNEL_TEXT, 0x3200000
    flags = ["-nostdlib", "-static", "-Dstrtoul(...)=1", "-D_STDLIB_H", "-DNULL=0", "-fpie"]
    program = profiles.build(*flags, f"-Wl,-Ttext={text:#x},--entry=main")
    add_up = addresses(program, "add_up")
    symbols = {**profiles.functions(program), "_text": text - 0x1000, "_etext": text + 0x1000}
    listed = sorted((at + slide, name) for name, at in symbols.items())
    Path("kallsyms").write_text("".join(f"{at:x} T {name}\n" for at, name in listed))
    records = [
        perf_data.build_id("[kernel.kallsyms]", profiles.build_id(program)),
        perf_data.kernel_mmap(symbols["_text"] + slide),
        perf_data.sample(add_up[2] + slide),
    ]
    profiles.import_records(records, "trace.pmr", "--kallsyms", "kallsyms")
    shutil.move(program, "kernel")
    assert "--vmlinux" in pmrec("annotate", status=1).stderr
    assert "not the kernel" in pmrec("annotate", "-k", shutil.which("sh"), status=1).stderr
    named = annotate("-k", "kernel")
    assert instructions(named)[add_up[2]][0] == "100.00" and HOT_LINE in named
    shutil.move("kernel", "vmlinux")
    assert annotate() == named
    pmrec("pack")
    os.remove("vmlinux")
    assert annotate() == named


def test_a_packed_recording_needs_no_files(perf_events):
    def views():
        lines = report("--dso", "checksum", "--inline", "--sort", "symbol,srcline")
        folded = pmrec("export", "--format", "folded", "-o", "-").stdout
        return annotate("add_up").split("add_up in")[1], lines, folded

    pmrec("record", "-g", "-e", "cpu-clock:u", profiles.build())
    before, info = views(), pmrec_json("info")
    assert HOT_LINE in before[0] and "main;add_up;mix " in before[2]
    pmrec("pack")
    delete_program()
    assert views() == before and not Path("trace.pmr.old").exists()
    after = pmrec_json("info", "--verify")
    assert (after["samples"], after["complete"]) == (info["samples"], True)
    pmrec("pack")
    assert views() == before


def test_no_source_leaves_it_out_and_info_says_so():
    known_trace()
    pmrec("pack", "-o", "with.pmr")
    pmrec("pack", "--no-source", "-i", "with.pmr", "-o", "without.pmr")
    pmrec("pack", "-i", "without.pmr", "-o", "again.pmr")
    pmrec("export", "-i", "without.pmr", "-o", "page.html")
    assert "0x9e3779b1UL" not in Path("page.html").read_text()
    assert HOT_LINE in annotate("without.pmr")
    delete_program()
    assert (
        HOT_LINE in annotate("with.pmr") and pmrec_json("info", "with.pmr")["holds"]["source_files"]
    )
    for trace in ("without.pmr", "again.pmr"):
        assert "checksum.c:8\n" in annotate(trace)
        holds = pmrec_json("info", trace)["holds"]
        assert holds["code_bytes"] and holds["lines"] and not holds["source_files"]


def test_pack_adds_the_names_that_the_recording_lacked():
    program = profiles.build()
    start = profiles.functions(program)["add_up"]
    shutil.copy(program, "whole")
    run(need_program("strip"), program)
    profiles.samples_at(program, [(start, 1)])
    assert "add_up" not in shares()
    shutil.move("whole", program)
    pmrec("pack")
    delete_program()
    assert shares() == {"add_up": 100}


def test_pack_keeps_a_cut_trace_cut():
    known_trace()
    Path("cut.pmr").write_bytes(Path("trace.pmr").read_bytes()[:-8])
    pmrec("pack", "cut.pmr")
    assert not pmrec_json("info", "cut.pmr")["complete"] and "add_up in" in annotate("cut.pmr")


def test_pack_refusals_and_warnings():
    known_trace()
    assert "-o" in pmrec("pack", "perf.data", status=2).stderr
    assert "one trace" in pmrec("pack", "trace.pmr", "trace.pmr", status=2).stderr
    delete_program()
    assert "code of checksum (100.0% of the samples) not packed" in pmrec("pack").stderr


def test_packed_arm64_code(tmp_path):
    add_up = known_trace(compiler="aarch64-linux-gnu-gcc", objdump="aarch64-linux-gnu-objdump")
    pmrec("pack")
    delete_program()
    text = annotate()
    listed = instructions(text)
    assert list(listed) == add_up and listed[add_up[0]][0] == "75.00" and HOT_LINE in text
    assert any(re.match(r"bl +0x\w+ <publish>", row[3]) for row in listed.values())
    missing = pmrec("annotate", env={"PATH": tmp_path}, status=1).stderr
    assert "no disassembler for arm64" in missing and "llvm-objdump" in missing
