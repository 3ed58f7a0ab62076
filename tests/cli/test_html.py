"""What the web page shows, in headless Chromium. test_html_use.py has how it is used."""

import os
import re
from pathlib import Path

import pytest

import profiles
from chromium import Chromium
from harness import SOURCE, need_feature, pmrec, pmrec_json, report, wait_until, workload
from made_trace import BYTES, COMPLETE_STACK, USER_MODE, MadeTrace, attr
from profiles import HOSTILE_NAMES, MILLISECOND

BOX_HEIGHT = 20
KIB = 1024
HEAP_EVENT = 8
ALLOCATED, FREED, LEFT = 1, 2, 3


@pytest.fixture(scope="module")
def browser():
    chromium = Chromium()
    yield chromium
    chromium.close()


def show(browser, *arguments, **options):
    pmrec("export", "-o", "page.html", *arguments)
    return browser.open("page.html", **options)


def functions(page):
    """Self and total by name."""
    return {row[-2]: (row[0], row[1]) for row in page.rows("#functions")}


def in_flame(across, depth):
    return "#flame", across, (depth + 0.5) * BOX_HEIGHT


def box(page, across, depth):
    """The tooltip of a box, as its name and its numbers."""
    page.mouse("Moved", *in_flame(across, depth))
    lines = page.each("#tooltip:not([hidden]) div", "e.textContent")
    return (lines[0], lines[2]) if lines else None


def colour(page, across, depth):
    where = f"e.width * {across}, {depth * BOX_HEIGHT + 2}, 1, 1"
    return page.each("#flame", f"[...e.getContext('2d').getImageData({where}).data]")[0][:3]


def test_totals_are_weighted_and_count_recursion_once(browser):
    page = show(browser, profiles.two_threads())
    assert page.text("#totals") == "800 samples · 600 ms"
    assert functions(page) == {
        "parse": ("50.00%", "50.00%"),
        "copy": ("33.33%", "33.33%"),
        "store": ("16.67%", "33.33%"),
        "load": ("0.00%", "66.67%"),
        "main": ("0.00%", "100.00%"),
    }
    requests = page.happened("Network.requestWillBeSent")
    urls = [each["request"]["url"] for each in requests]
    assert [url for url in urls if not url.startswith("data:")] == [
        Path("page.html").resolve().as_uri()
    ]


def test_sorting_and_calls(browser):
    page = show(browser, profiles.two_threads())
    page.click("#functions th:nth-child(4) button")
    assert list(functions(page)) == ["copy", "load", "main", "parse", "store"]
    page.click("#functions tbody tr:last-child")
    assert page.rows("#callers") == [["33.33%", "main"], ["16.67%", "store"]]
    assert sorted(page.rows("#callees")) == [["16.67%", "copy"], ["16.67%", "store"]]
    page.click("#callers tbody tr")
    assert page.rows("#callees") == [["66.67%", "load"], ["33.33%", "store"]]


def test_zoom_and_inversion(browser):
    page = show(browser, profiles.two_threads())
    assert box(page, 0.1, 4) == ("parse", "50.00% · 300 ms · 300 samples")
    page.click(*in_flame(0.9, 3))
    assert page.text("#zoomed") == "Zoomed to store"
    assert box(page, 0.1, 5) == ("copy", "16.67% · 100 ms · 200 samples")
    assert box(page, 0.6, 5) is None
    page.click("#unzoom")
    assert box(page, 0.1, 3)[0] == "load"
    page.click("#invert")
    assert box(page, 0.7, 1) == ("copy", "33.33% · 200 ms · 300 samples")
    assert {box(page, 0.6, 2)[0], box(page, 0.75, 2)[0]} == {"load", "store"}


def test_search(browser):
    page = show(browser, profiles.two_threads())
    parse, store = colour(page, 0.4, 4), colour(page, 0.9, 3)
    page.press("/")
    page.type("STO")
    assert (page.text("#matched"), list(functions(page))) == ("33.33% matched", ["store"])
    assert colour(page, 0.4, 4) != parse and colour(page, 0.9, 3) == store
    page.press("Escape")
    page.press("/")
    page.type("/^(copy|store)$/")
    assert page.text("#matched") == "50.00% matched"


def test_the_timeline_filters_the_rest(browser):
    page = show(browser, profiles.two_threads())
    page.drag("#timeline", 0.05, 0.3)
    assert functions(page)["parse"] == ("100.00%", "100.00%")
    assert abs(int(page.text("#totals").split()[0]) - 200) <= 3
    assert box(page, 0.95, 4)[0] == "parse"
    page.click("#clear")
    page.click(".thread:last-child")
    assert page.text("#totals") == "400 samples · 200 ms"
    assert functions(page)["store"] == ("50.00%", "100.00%")


def test_filters_apply_and_are_named(browser):
    page = show(browser, profiles.two_threads(), "--comm", "writer")
    assert page.text("#totals") == "400 samples · 200 ms" and "--comm writer" in page.text("#facts")
    failed = pmrec("export", "-o", "none.html", "--comm", "nobody", status=1)
    assert "no samples" in failed.stderr and not Path("none.html").exists()


def test_hostile_names_stay_text(browser):
    runs = [(b"</script>", [name], 30, 1) for name in HOSTILE_NAMES] + [("all", [b"all"], 1, 1)]
    page = show(browser, profiles.named_stacks(runs))
    assert set(functions(page)) == {
        "</script><img/src=x/onerror=alert(1)>",
        "<!--<script>\"'&amp;",
        r"red\x1b[31m\xff\xe2\x80\xae",
        "関数の名前",
        "all",
    }
    assert box(page, 0.5, 1)[0] == "</script>"
    assert page.each("img, script", "e.tagName") == ["SCRIPT", "SCRIPT"]


def test_light_and_dark(browser):
    def brightness(page):
        return int(page.each("body", "getComputedStyle(e).backgroundColor")[0][4:].split(",")[0])

    browser.prefer("dark")
    page = show(browser, profiles.two_threads())
    dark, dark_box = brightness(page), colour(page, 0.4, 4)
    page.click("#theme")
    browser.prefer("light")
    assert dark < 40 and brightness(page) > 200 and sum(colour(page, 0.4, 4)) > sum(dark_box)


@pytest.mark.parametrize("stacks", [["-g"], []])
def test_a_recording_agrees_with_the_text_report(browser, perf_events, stacks):
    pmrec("record", "-e", "cpu-clock:u,page-faults:u", *stacks, profiles.build())
    page = show(browser)
    warnings = [each["text"] for each in pmrec_json("report", "--inline", *stacks)["warnings"]]
    shown = page.each("#warnings li", "e.textContent")
    assert shown and shown == ["Warning: " + text.replace("\n", "", 1) for text in warnings]
    assert "sum ^ i ^ sum >> 7" in page.text("#lines")
    assert "main" in page.text("#callers") if stacks else "with -g" in page.text("#zoomed")
    page.click("#invert")
    assert box(page, 0.1, 1)[0] == "mix" and "inlined, in checksum" in page.text("#tooltip")
    page.click(*in_flame(0.1, 1))
    assert page.rows("#callers")[0][1] == "add_up" and "mix" not in functions(page)
    page.click("#inline")
    assert box(page, 0.1, 1)[0] == "add_up"
    page.click("#inline-rows")
    assert next(iter(functions(page))) == "mix"
    page.click("#inline-rows")
    for event in ("cpu-clock:u", "page-faults:u"):
        expected = report("--sort", "dso,symbol", "--event", event)
        shown = {(row[4], row[3]): row[2] for row in page.rows("#functions") if row[2] != "0"}
        assert shown == {
            (row["dso"], row["symbol"]): f"{int(row['samples']):,}" for row in expected
        }
        page.focus("#event")
        page.press("ArrowDown")


def test_a_wait_fills_its_part_of_the_timeline(browser, perf_events):
    pmrec("record", "-e", "cpu-clock:u", "--off-cpu", workload("phases.c"), "sleep=300")
    page = show(browser, "-e", "off-cpu")
    page.drag("#timeline", 0.5, 0.7)
    selected = re.search(r"\((.*)\)", page.text("#range"))[1]
    assert page.text("#totals") == f"1 sample · {selected}" and functions(page)


def test_a_comparison_matches_functions_as_diff_does(browser):
    def runs(name, count):
        return [("app", ["main", name], count, MILLISECOND), ("app", ["main"], 2000, MILLISECOND)]

    before = profiles.named_stacks(runs("parse.isra.0", 1000), "before.pmr")
    pmrec("diff", before, profiles.named_stacks(runs("parse.part.1", 2000)), "-o", "diff.html")
    assert box(browser.open("diff.html"), 0.2, 2) == ("parse", "1 s → 2 s (+100.00%)")
    red, _, blue = colour(browser, 0.2, 2)
    assert red > blue + 50


def test_a_comparison_uses_stacks_only_if_both_sides_have_them(browser):
    before = profiles.named_stacks([("app", ["parse"], 500, MILLISECOND)], "before.pmr")
    after = profiles.named_stacks([("app", ["main", "parse"], 500, MILLISECOND)])
    pmrec("diff", before, after, "-o", "diff.html")
    assert box(browser.open("diff.html"), 0.2, 1) == ("parse", "500 ms → 500 ms (+0.00%)")


def test_a_long_trunk_is_scrolled_past_and_slivers_are_not_lost(browser):
    trunk = [f"start_{i}" for i in range(60)]
    runs = [("app", [*trunk, "wide"], 1, 2000)] + [
        ("app", [*trunk, f"f{i}"], 1, 1) for i in range(2000)
    ]
    page = show(browser, profiles.named_stacks(runs))
    depth = 62 - page.each("#flame-window", "e.scrollTop")[0] // BOX_HEIGHT
    assert box(page, 0.2, depth)[0] == "wide"
    assert any(colour(page, 0.8, depth)) and not box(page, 0.8, depth)


def test_differential_flame_graph(browser):
    def runs(parse, copy, store):
        counts = {"parse": parse, "copy": copy, "store": store, **dict.fromkeys("abcd", 500)}
        return [("app", ["main", name], count, MILLISECOND) for name, count in counts.items()]

    before = profiles.named_stacks(runs(1000, 1000, 1000), "before.pmr")
    after = profiles.named_stacks(runs(1600, 1010, 390), "after.pmr")
    pmrec("diff", before, after, "-o", "diff.html")
    page = browser.open("diff.html")
    verdicts = {row[6]: (row[0], row[2]) for row in page.rows("#functions")}
    assert verdicts["parse"] == ("slower", "+60.00%") and verdicts["store"][0] == "faster"
    assert verdicts["copy"][0] == "noise"
    assert box(page, 0.2, 2) == ("parse", "1 s → 1.6 s (+60.00%)")
    parse, copy, store = (colour(page, across, 2) for across in (0.2, 0.45, 0.98))
    assert parse[0] > parse[2] + 50 and store[2] > store[0] + 50 and max(copy) - min(copy) < 20
    page.click("#before")
    assert box(page, 0.55, 2)[0] == "store"


def choose(page, selector, index):
    page.focus(selector)
    page.press(*["ArrowDown"] * index)


def self_shares(page):
    """By the whole name, without the rows that have no cost of their own."""
    while page.is_shown("#functions tfoot button"):
        page.click("#functions tfoot button")
    rows = page.each("#functions tbody tr", "[e.querySelector('.name').title, e.cells[0].textContent]")
    return sorted((name, share) for name, share in rows if share != "0.00%")


@pytest.mark.parametrize("index, frames", enumerate(["all", "native", "managed"]))
def test_each_choice_of_frames_agrees_with_the_report(browser, index, frames):
    trace = SOURCE / "tests/fixtures/v1.1/python.pmr"
    page = show(browser, trace)
    choose(page, "#frames", index)
    (event, *_) = pmrec_json("report", "--sort", "dso,symbol", "--frames", frames, trace)["events"]
    expected = [(row["symbol"], f"{row['percent']:.2f}%") for row in event["rows"]]
    assert self_shares(page) == sorted(expected)
    assert ("frames=" + frames in page.link()) == bool(index)


def test_it_shows_only_what_the_trace_has(browser):
    page = show(browser, profiles.two_threads(), "--comm", "reader")
    for part in "#tabs", "#frames", "#states", "#waited", "#lines-card", "#source-card":
        assert not page.is_shown(part), part
    assert page.each("#findings span:not(.name)", "e.textContent") == [
        "75% of 400 ms of CPU time is in parse"
    ]


def test_source_and_search_follow_inlined_calls(browser, perf_events):
    pmrec("record", "-e", "cpu-clock:u", "-g", profiles.build())
    page = show(browser)
    hot = "sum ^ i ^ sum >> 7"
    source = Path("checksum.c").read_text().splitlines()
    shown = [row for row in page.rows("#source") if len(row) > 1]
    assert any(hot in text and share for share, _, _, text in shown)
    assert any(not share for share, *_ in shown)
    for _, _, number, text in shown:
        assert text.split("  inlined: ")[0].strip() == source[int(number) - 1].strip()

    page.click("#lines-of-chosen")
    by_row = page.rows("#lines")[0][:3]
    depth = next(depth for depth in range(12) if box(page, 0.3, depth)[0] == "add_up")
    page.click(*in_flame(0.3, depth))
    assert page.text("#chosen") == "add_up" and page.rows("#lines")[0][:3] == by_row

    page.press("/")
    page.type("/^mix$/ ")
    assert page.text("#matched") == functions(page)["mix"][1] + " matched"
    assert page.rows("#callers")[0][1] == "add_up"


def test_long_names_keep_their_methods(browser):
    scope = "store::Index<" + ", ".join(["std::basic_string<char, std::allocator<char> >"] * 4) + ">"
    names = [f"{scope}::{method}" for method in ("insert", "erase", "find")]
    trace = MadeTrace()
    clock = trace.event("cpu-clock")
    for name in names:
        trace.samples(100, clock, trace.stack(trace.native("main"), trace.native(name)), MILLISECOND)
    page = show(browser, trace.write(), width=420)
    page.evaluate(
        "CanvasRenderingContext2D.prototype.fillText = text => (window.labels ??= []).push(text)"
    )
    page.click("#theme")
    methods = [name.rsplit("::", 1)[1] for name in names]
    assert {re.split(r"\W", label)[-1] for label in page.evaluate("labels")} >= set(methods)
    whole = "e.scrollWidth <= e.clientWidth && e.textContent"
    assert page.each("#functions .split span:last-child", whole) == [*methods, "main"]
    assert page.each("#functions .name", "e.title") == [*names, "main"]


def test_open_runs_the_browser():
    trace = profiles.two_threads()
    Path("viewer").write_text('#!/bin/sh\ngrep -c parse "$1" >seen.part && mv seen.part seen\n')
    Path("viewer").chmod(0o755)
    desktop = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
    pmrec("export", "--open", trace, env={**desktop, "BROWSER": os.path.abspath("viewer")})
    wait_until(Path("seen").exists, "the browser to run")
    assert Path("pmrec-profile.html").exists()
    for program, cause in ("", "no desktop"), ("no-such-browser", "cannot run"):
        env = {**desktop, "BROWSER": program}
        failed = pmrec("export", "--open", "-o", "kept.html", trace, env=env, status=1)
        assert cause in failed.stderr and "kept.html was written" in failed.stderr
    assert ".html" in pmrec("export", "--open", "-o", "p.folded", trace, status=2).stderr


def test_many_traces_give_the_profile_alone(browser):
    trace = SOURCE / "tests/fixtures/v1.1/wakers.pmr"
    assert show(browser, trace).is_shown("#tab-waits")
    page = show(browser, *[trace] * 33)
    assert "Left out" in page.text("#facts") and not page.is_shown("#tabs") and functions(page)


def heap_trace():
    """Blocks of three functions come and go for 100 ms. Those of `cache` are never freed."""
    trace = MadeTrace()
    for key, time in ("span.start", 1000), ("span.end", 1100):
        trace.add("properties", key=key, value=str(time * MILLISECOND).encode())
    for config, name in (0, "alloc-bytes"), (2, "live-bytes"), (3, "peak-bytes"):
        trace.event(name, flags=HEAP_EVENT, unit=BYTES, attr=attr(2**32 - 1, config, 1))
    lives = [("cache", start, 70, LEFT) for start in range(1, 60, 7)]
    lives += [("parse", start, start + 13, FREED) for start in range(2, 80, 3)]
    lives += [("scratch", start, start + 0.01, FREED) for start in range(3, 90, 5)]
    lives += [("log", 85, None, None)]
    rows = []
    for block, (name, start, end, change) in enumerate(lives, 1):
        stack = trace.stack(trace.native("main"), trace.native(name))
        owner = {"thread": trace.thread("app"), "stack": stack, "flags": USER_MODE | COMPLETE_STACK}
        rows.append((start, block, {"change": ALLOCATED, "size": KIB, "bytes": KIB, "calls": 1, **owner}))
        rows += [(end, block, {"change": change})] if end else []
    for time, block, values in sorted(rows, key=lambda row: row[:2]):
        trace.add("allocations", block=block, time=round((1000 + time) * MILLISECOND), **values)
    return trace.write()


def test_live_bytes_are_those_at_the_end_of_the_range(browser):
    page = show(browser, heap_trace())
    peak = sum(int(row["samples"]) for row in report("-e", "peak-bytes"))
    assert page.text(".thread") == f"Live bytesat most{peak} KiB"
    page.click(".thread")
    assert "event=live-bytes" in page.link() and page.text("#totals") == "10 samples · 10 KiB"
    for start, end in (0.015, 0.305), (0.5, 0.805), (0.755, 0.895):
        page.drag("#timeline", start, end)
        rows = report("-e", "live-bytes", "--sort", "origin", *page.text("#options").split())
        shown = {row[4]: row[2] for row in page.rows("#functions") if row[3] != "0"}
        assert shown == {row["origin"]: f"{row['samples']} KiB" for row in rows} != {}
    choose(page, "#event", 1)
    assert page.text("#totals").startswith(f"{peak} samples") and "No range" in page.text("#range")


def test_types_are_those_of_the_report(browser, perf_events):
    need_feature("zydis")
    pmrec("record", "-e", "cpu-clock:u", workload("chase.c", "-w", compiler="gcc"), "pointer", 300000)
    page = show(browser, state="#tab=types")
    rows = report("--sort", "type,field")
    assert [row[1:] for row in page.rows("#extra")] == [
        [f"{int(row['samples']):,}", row["type"], row["field"]] for row in rows
    ]
    assert "estimate" in page.text("#extra-warnings")


@pytest.mark.parametrize(
    "fixture, tab, key", [("sharing", "sharing", "symbol"), ("intel_pt", "durations", "symbol")]
)
def test_another_view_has_a_tab(browser, fixture, tab, key):
    need_feature({"sharing": "zydis", "intel_pt": "libipt"}[fixture])
    trace = SOURCE / f"tests/fixtures/v1.1/{fixture}.pmr"
    page = show(browser, trace)
    page.click(f"#tab-{tab}")
    options = page.text("#extra-options").split()[2:]
    assert [row[-1] for row in page.rows("#extra")] == [row[key] for row in report(*options, trace)] != []
