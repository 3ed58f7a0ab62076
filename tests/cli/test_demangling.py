"""Functions have the names that their authors wrote, in each language, and shared code says so."""

import re
from pathlib import Path

import pytest

from binaries import build, record, surveyed_names
from harness import need_feature, need_program, pmrec, run, shares

CONCEPTS = """
#include <concepts>
#include <type_traits>
template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0> void sfinae(T) {}
template <std::integral T> void constrained(T) {}
template <class T> requires std::integral<T> void required(T) {}
template <auto V> void by_value() {}
int main() { sfinae(1); constrained(1); required(1); by_value<3>(); }
"""
GENERIC = """
#[inline(never)] fn twice<T: std::ops::Add<Output = T> + Copy>(x: T) -> T { x + x }
#[no_mangle] pub fn both(a: u8, b: f64) -> f64 { twice(a) as f64 + twice(b) }
"""


def names_in(name, source, *command):
    Path(name).write_text(source)
    run(need_program(command[0]), *command[1:], name, "-o", "program")
    return set(surveyed_names(Path("program").resolve(), most=20000).values())


def test_cxx20_as_clang_19_writes_it():
    need_feature("llvm_demangle")
    found = names_in("concepts.cc", CONCEPTS, "clang++-19", "-std=c++20")
    assert {"sfinae<int, 0>", "constrained<int>", "required<int>", "by_value<3>"} < found


def test_d():
    source = "module app; long crunch(T)(T n) { return n * 3; } void main() { crunch(2L); }"
    found = names_in("app.d", source, "gdc", "-shared-libphobos")
    assert {"app.crunch!(long).crunch", "D main"} < found


def test_ocaml():
    source = "let[@inline never] add_up l = List.fold_left (+) 0 l\nlet () = exit (add_up [0])"
    assert {"App.add_up", "Stdlib.List.fold_left"} < names_in("app.ml", source, "ocamlopt")


def test_instances_of_a_rust_function_show_no_hash():
    options = ["--crate-type=dylib", "-Cprefer-dynamic"]
    found = names_in("app.rs", GENERIC, "rustc", *options)
    assert [name for name in found if "twice" in name] in (
        ["app::twice"],
        ["app::twice::<u8>", "app::twice::<f64>"],
        ["app::twice::<f64>", "app::twice::<u8>"],
    )
    assert not [name for name in found if re.search(r"h[0-9a-f]{16}|\[[0-9a-f]{8,}\]", name)]


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_folded_functions_are_shown_as_shared(perf_events, linker):
    flags = ["-ffunction-sections", "-Wl,--icf=all"]
    record(build("folded.c", *flags, compiler="clang", linker=linker), "right")
    [(name, share)] = shares("--symbol", "right").items()
    assert name in ("left (shared with right)", "right (shared with left)") and share > 80
    assert list(shares("--symbol", "left")) == [name]
    assert "counter++" in pmrec("annotate", "right").stdout
