"""Source lines and inlined calls, however the debug information was made and shipped."""

import json
import re
import shutil
from pathlib import Path

import pytest

from binaries import LINKERS, build, build_id_path, copy, source_chains, survey, surveyed_names
from harness import WORKLOADS, need_program, report, run

CXX_COMPILERS = ["g++", "clang++"]


def chains_of(binary, *options):
    survey(binary)
    return source_chains(*options)[0]


def llvm_chains(binary, addresses):
    command = [need_program("llvm-symbolizer"), "--output-style=JSON", "--no-demangle"]
    text = "".join(f"{address:#x}\n" for address in addresses)
    mangled = run(*command, "-e", binary, input=text, env={"DEBUGINFOD_URLS": ""}).stdout
    lines = run("c++filt", "--no-params", "--no-verbose", input=mangled).stdout.splitlines()
    return [
        [(call["FunctionName"], Path(call["FileName"]).name, call["Line"]) for call in calls]
        for calls in (json.loads(line)["Symbol"] for line in lines)
    ]


def assert_agrees_with_llvm(binary):
    addresses = survey(binary)
    ours, _ = source_chains()
    inlined = 0
    for address, got, expected in zip(addresses, ours, llvm_chains(binary, addresses), strict=True):
        # Where DWARF has no line, llvm-symbolizer takes a file name from the symbol table.
        if len(expected) == 1 and expected[0][2] == 0:
            assert len(got) == 1 and got[0][2] == 0, hex(address)
            continue
        assert [call[1:] for call in got] == [call[1:] for call in expected], hex(address)
        # The real function may have aliases. For C, llvm prefers names such as __GI_strlen.
        for (name, *_), (llvm_name, *_) in zip(got[:-1], expected):
            assert name.startswith(llvm_name) or llvm_name.endswith(name), hex(address)
        inlined += len(got) > 1
    assert inlined > len(addresses) / 50


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
@pytest.mark.parametrize("flag", ["-gdwarf-4", "-gdwarf-5", "-flto"])
def test_cxx_agrees_with_llvm(compiler, flag):
    linker = "lld" if compiler == "clang++" else None
    assert_agrees_with_llvm(build("inlining.cc", flag, compiler=compiler, linker=linker))


@pytest.mark.parametrize("library", ["libc", "libpython"])
def test_libraries_agree_with_llvm(library):
    if library == "libc":
        path = Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
    else:
        ask = "import sysconfig; print(*sysconfig.get_config_vars('LIBDIR', 'INSTSONAME'), sep='/')"
        path = Path(run(need_program("python3"), "-c", ask).stdout.strip()).resolve()
    if not path.exists() or not (
        build_id_path(path, "/usr/lib/debug").exists() or b".debug_info" in path.read_bytes()
    ):
        pytest.skip(f"{library} has no debug information here")
    assert_agrees_with_llvm(path)


@pytest.mark.parametrize("linker", LINKERS)
def test_discarded_functions_lend_no_lines(linker):
    flags = ["-ffunction-sections", "-Wl,--gc-sections"]
    chains = chains_of(build("inlining.cc", *flags, compiler="g++", linker=linker))
    source = (WORKLOADS / "inlining.cc").read_text().splitlines()
    calls = {call for chain in chains for call in chain}
    lines = {source[line - 1].strip() for _, file, line in calls if file == "inlining.cc" and line}
    assert "return side * side;" in lines
    assert not any("counter" in line for line in lines)


def build_split(compiler, *flags):
    """Two units, so that the second has its own bases in the tables that they share."""
    sources = [WORKLOADS / "plugin.c", WORKLOADS / "inlining.cc"]
    common = [need_program(compiler), "-O2", "-g", f"-I{WORKLOADS.parent.parent}", *flags]
    run(*common, "-c", "-xc++", *sources)
    run(compiler, "plugin.o", "inlining.o", "-o", "program")
    return Path("program").resolve()


@pytest.mark.parametrize("compression", ["-gz=none", "-gz"])
def test_split_dwarf_with_a_section_for_each_type(compression):
    whole = chains_of(build_split("g++", "-gdwarf-5"))
    split = build_split("g++", "-gdwarf-5", "-gsplit-dwarf", "-fdebug-types-section", compression)
    assert run("readelf", "-SW", "inlining.dwo").stdout.count(".debug_info.dwo") > 1
    survey(split)
    chains, warnings = source_chains()
    assert chains == whole and ".dwo" not in warnings


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_is_as_good_as_whole(compiler, version):
    whole = chains_of(build_split(compiler, f"-gdwarf-{version}"))
    assert max(map(len, whole)) > 3
    assert chains_of(build_split(compiler, f"-gdwarf-{version}", "-gsplit-dwarf")) == whole

    Path("moved").mkdir()
    parts = [shutil.move(name, "moved") for name in ("plugin.dwo", "inlining.dwo")]
    chains, warnings = source_chains()
    assert [chain[0][1:] for chain in chains] == [chain[0][1:] for chain in whole]
    assert ".dwo is missing" in warnings
    assert source_chains("--debug-dir", "moved")[0] == whole
    assert source_chains("--source-map", f"{Path.cwd()}=moved")[0] == whole

    shutil.copy(parts[0], "inlining.dwo")
    shutil.copy(parts[0], "plugin.dwo")
    assert "inlining.dwo is from another build" in source_chains()[1]

    # binutils' dwp knows only DWARF 4, and llvm-dwp 14 hangs on gcc's DWARF 5.
    if (compiler, version) != ("g++", 5):
        run(need_program("dwp" if version == 4 else "llvm-dwp"), *parts, "-o", "program.dwp")
        assert source_chains()[0] == whole


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(method):
    program = build("inlining.cc", "-gdwarf-5", compiler="g++")
    packed = copy(program, program.name)
    if run("objcopy", f"--compress-debug-sections={method}", packed, status=None).returncode:
        pytest.skip(f"objcopy cannot compress with {method}")
    assert packed.stat().st_size < program.stat().st_size
    assert chains_of(packed) == chains_of(program)


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
@pytest.mark.parametrize("section", [".debug_info", ".debug_line"])
def test_a_damaged_unit_costs_only_its_own_lines(compiler, section):
    program = build_split(compiler, "-gdwarf-5")
    whole = chains_of(program)
    listing = run("readelf", "-SW", program).stdout
    start = int(re.search(rf"{section} +PROGBITS +\w+ (\w+)", listing)[1], 16)
    with program.open("r+b") as file:
        # The version of the first unit, which is plugin.c.
        file.seek(start + 4)
        file.write(b"\x63")
    survey(program)
    chains, warnings = source_chains()
    assert "damaged" in warnings and chains != whole
    kept = [place for place, chain in enumerate(whole) if chain[-1][1] == "inlining.cc"]
    assert kept and all(chains[place] == whole[place] for place in kept)


def inlined_and_real_names(compiler, *sources):
    paths = [Path(f"{number}.src") for number, _ in enumerate(sources)]
    for path, source in zip(paths, sources):
        path.write_text(source)
    language = "-xc++" if compiler.endswith("++") else "-xc"
    run(need_program(compiler), "-O2", "-g", "-shared", "-fPIC", language, *paths, "-o", "lib.so")
    chains = chains_of(Path("lib.so").resolve())
    return {call[0] for it in chains for call in it[:-1]}, {it[-1][0] for it in chains}


def test_an_inlined_call_is_not_given_to_a_namesake():
    source = "static __attribute__((%s)) int step(volatile int *p) { return *p * *p; }"
    source += "int %s(int *p) { return step(p) + 1; }"
    kinds = ("noipa", "a"), ("noipa", "b"), ("always_inline", "c")
    inlined, real = inlined_and_real_names("gcc", *(source % kind for kind in kinds))
    assert inlined == {"step"} and len([name for name in real if name.startswith("step@0x")]) == 2


def test_files_with_one_base_name_get_their_folders():
    paths = ["a/x/mod.c", "b/x/mod.c", "b/y/mod.c", "b/y/other.c"]
    for number, path in enumerate(map(Path, paths)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"int square{number}(int x) {{ return x * x + {number}; }}")
    again = ["-Dsquare3=again", "-c", "a/../b/./y/other.c", "-o", "again.o"]
    run("gcc", "-g", "-O1", *again)
    run("gcc", "-g", "-O1", "-shared", "-nostdlib", *paths, "again.o", "-o", "squares")
    survey(Path("squares").resolve())
    shown = sorted(row["srcline"] for row in report("--sort", "srcline"))
    assert shown == ["a/x/mod.c:1", "b/x/mod.c:1", "other.c:1", "y/mod.c:1"]


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
def test_a_constructor_is_one_function_whether_inlined_or_not(compiler):
    source = """
        struct __attribute__((visibility("hidden"))) Box { volatile int side; Box(); ~Box(); };
        Box::Box() { side = 1; }
        Box::~Box() { side = 2; }
        void use() { Box box; }
    """
    inlined, real = inlined_and_real_names(compiler, source)
    assert inlined == {"Box::Box", "Box::~Box"} and inlined < real


def test_debug_information_shared_by_dwz():
    program = build("inlining.cc", "-gdwarf-5", compiler="g++")
    whole = chains_of(program)
    first = copy(program, f"bin/{program.name}")
    run(need_program("dwz"), "-m", "shared.debug", "-r", first, copy(program, "bin/second"))
    assert chains_of(first) == whole
    Path("elsewhere").mkdir()
    shutil.move("shared.debug", "elsewhere")
    assert "shared.debug" in source_chains()[1]
    assert source_chains("--debug-dir", "elsewhere")[0] == whole


@pytest.mark.parametrize("options", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust(options):
    if run(need_program("rustc"), "--version", status=None).returncode:
        pytest.skip("rustc has no toolchain")
    flags = ["-O", "-g", "-Cprefer-dynamic", *options]
    run("rustc", *flags, WORKLOADS / "inlining.rs", "-o", "program")
    program = Path("program").resolve()
    names = surveyed_names(program).values()
    assert any(re.fullmatch(r"<?inlining::Mixer<(T|u32)>>?::mix", name) for name in names)
    chains = [chain for chain in source_chains()[0] if len(chain) > 1]
    assert any(chain[-2] == ("inlining::scramble", "inlining.rs", 6) for chain in chains)
