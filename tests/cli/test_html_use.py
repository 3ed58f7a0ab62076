"""The web page as it is used, with links, history, mouse and keyboard, in Chromium and in Firefox."""

import re
from pathlib import Path

import pytest

import profiles
from chromium import Chromium
from firefox import Firefox
from harness import pmrec, report
from profiles import MILLISECOND
from test_html import box, colour, functions, in_flame, show
from test_wall_clock_cases import BLOCKED, BY_THREAD, CONTINUES, CREATED, EXITED, FOUND, MS
from test_wall_clock_cases import RUNNING, Story, job

__all__ = ["job"]

BOSS, WORKER = 100, 101
# In the order of their running time, below the lane for all.
LANES = ["all", "other", "worker", "boss"]
LANE_HEIGHT = 24
LEAST_CONTRAST = 4.5


@pytest.fixture(scope="module", params=[Chromium, Firefox])
def browser(request):
    started = request.param()
    yield started
    started.close()


def in_lane(name, across):
    return "#timeline", across, (LANES.index(name) + 0.5) * LANE_HEIGHT


def view(page):
    """What the controls say, and what is drawn."""
    controls = page.each("select, input", "[e.id, e.value, e.checked]")
    texts = page.each("#totals, #range, #zoomed, #chosen, #functions", "e.textContent")
    return controls, texts, page.each("html", "e.className"), page.each("#flame", "e.toDataURL()")


def selection(page):
    """The options with which the text views select the same."""
    return page.text("#options").split()


def focused(page, selector):
    return page.evaluate(f"document.activeElement.matches({selector!r})")


def pixel(page, lane, across):
    where = f"e.width * {across}, {in_lane(lane, 0)[2]}, 1, 1"
    return page.each("#timeline", f"[...e.getContext('2d').getImageData({where}).data]")[0][:3]


def test_a_link_gives_the_same_view_and_back_undoes_each_step(browser, job):
    page = show(browser, job)
    steps = [
        lambda: (page.focus("#event"), page.press("ArrowDown")),
        lambda: page.click("#invert"),
        lambda: page.drag("#timeline", 0.3, 0.7),
        lambda: page.click(*in_flame(0.1, 1)),
        lambda: (page.press("/"), page.type("j"), page.type("o")),
        lambda: page.click("#theme"),
    ]
    views = []
    for step in steps:
        views.append(view(page))
        step()
    last, link = view(page), page.link()
    assert "off-cpu" in str(last[0]) and last[1][2] == "Zoomed to join"
    page.leave_and_return()
    assert view(page) == last
    for earlier in reversed(views):
        page.back()
        assert view(page) == earlier != last
    assert view(browser.open("page.html", link)) == last

    nonsense = "#event=x&thread=99&from=5000&to=0.5&zoom=a.9999&chosen=-7&sort=functions.99&tab=%3C"
    assert browser.open("page.html", nonsense).text("#totals") == views[0][1][0]


def test_nothing_old_returns(browser):
    page = show(browser, profiles.two_threads())
    page.click(*in_flame(0.9, 3))
    assert page.text("#chosen") == "store" and not page.is_shown("#tooltip")
    page.click("#invert")
    page.click("#invert")
    assert page.text("#zoomed") == "Click a box to zoom"
    page.press("/")
    page.type("cop")
    assert page.text("#chosen") == "copy"
    page.click("#functions tbody tr")
    assert box(page, 0.1, 4)
    page.press("Escape")
    assert page.text("#chosen") == "parse" and not page.is_shown("#tooltip")


def test_the_keyboard_does_what_the_mouse_does(browser):
    page = show(browser, profiles.two_threads())
    stops = 0
    page.focus("#theme")
    while not focused(page, "#callers tbody tr"):
        page.press("Tab")
        assert (stops := stops + 1) < 15
    page.press("Enter")
    assert page.text("#chosen") == "load" and focused(page, "#callers tbody tr")

    page.focus("#flame")
    page.press("ArrowDown", "ArrowRight")
    assert "writer" in page.text("#tooltip:not([hidden])") and "33.33%" in page.text("#tooltip")
    page.press("ArrowDown", "Enter")
    assert page.text("#zoomed") == "Zoomed to main"
    page.press("Backspace")
    assert page.text("#zoomed") == "Zoomed to writer"

    page.focus("#timeline")
    page.press("ArrowRight", "ArrowRight", shift=True)
    assert page.text("#range").startswith("0 to 16.8 ms") and "to=21" in page.link()
    page.press("ArrowDown", "Enter")
    assert selection(page)[:2] == ["--tid", "100"] and "reader" in page.text("#tooltip:not([hidden])")


def test_a_thread_keeps_one_lane_and_counts_as_in_the_report(browser):
    story = Story()
    shell, program = story.thread("sh"), story.thread("app")
    helper = story.thread("helper", WORKER)
    story.states((0, shell, RUNNING, FOUND), (0, helper, RUNNING, FOUND), (20, program, BLOCKED))
    story.work(shell, "start", 0, 10)
    story.work(program, "load", 10, 20)
    story.work(helper, "help", 0, 100)
    story.wait(program, "read_all", 20, 40, flags=CONTINUES)
    story.wait(program, "read_all", 40, 60, waited=20 * MS, wake_cause=BY_THREAD, waker=helper)
    story.wait(program, "read_more", 70, 100)
    page = show(browser, story.write())

    def lanes():
        return page.each(".thread", "[...e.children].map(part => part.textContent)")[1:]

    assert lanes() == [["helper", "101", "83.33%"], ["app", "100", "16.67%"]]
    page.click(".thread:last-child")
    assert page.text("#totals") == "20 samples · 20 ms"
    page.drag("#timeline", 0.5, 0.8)
    assert [share for _, _, share in lanes()] == ["100.00%", "0.00%"]

    page.focus("#event")
    page.press("ArrowDown")
    assert selection(page)[:2] == ["--tid", "100"]
    for start, end in (0.5, 0.8), (0.25, 0.3), (0.1, 0.5):
        page.drag("#timeline", start, end)
        expected = report("-e", "off-cpu", "--sort", "origin", *selection(page))
        shown = {row[4]: row[3] for row in page.rows("#functions") if row[0] != "0.00%"}
        assert shown == {row["origin"]: row["samples"] for row in expected} != {}


def milliseconds(text):
    number, unit = (text.split() + [""])[:2]
    return float(number) * {"ms": 1, "µs": 1e-3, "us": 1e-3}.get(unit, 0)


def test_states_waits_and_wakers(browser, job):
    page = show(browser, job)
    legend = page.each("#states li", "e.textContent")
    assert legend == ["running 158 ms", "waiting for a CPU 11 ms", "blocked 86 ms"]
    running, runnable, blocked = (pixel(page, "boss", across) for across in (0.1, 0.83, 0.5))
    assert running[1] > running[0] + 50 and runnable[0] > runnable[2] + 50 and blocked[2] > blocked[0]

    page.click(*in_lane("boss", 0.5))
    assert page.text("#waited") == "Blocked for 66 ms in join, calling futex, woken by w 101"
    assert page.rows("#functions")[0][:5] == ["100.00%", "100.00%", "66 ms", "1", "join"]
    assert page.is_shown("#waker-marker")
    page.click("#waited button")
    assert selection(page)[1] == str(WORKER) and list(functions(page)) == ["compute", "main"]

    page.click("#tab-waits")
    assert page.rows("#extra") == [["100.00%", "20 ms", "1", "w", "nap", "futex", "[timer]", "[timer]"]]
    page.click("#tab-threads")
    (row,), (expected,) = page.rows("#extra"), report("--threads", *selection(page))
    for text, name in zip(row, ("wall_ns", "running_ns", "runnable_ns", "blocked_ns")):
        assert milliseconds(text) == pytest.approx(int(expected[name]) / MS, rel=0.01)
    page.press("Escape")
    page.click("#tab-waits")
    assert [row[1:3] + row[7:8] for row in page.rows("#extra")] == [
        ["66.0 ms", "1", "join"],
        ["20.0 ms", "1", "nap"],
    ]

    page.click("#findings li:nth-child(3) button")
    assert "event=critical-path" in page.link()
    shown = {row[4]: row[0] for row in page.rows("#functions") if row[0] != "0.00%"}
    expected = report("--critical-path", "--sort", "symbol")
    assert shown == {row["symbol"]: f"{float(row['percent']):.2f}%" for row in expected}


def test_the_process_tree_selects_a_process(browser):
    story = Story(command_pid=BOSS)
    make, compiler = story.thread("make"), story.thread("cc", 200, 200)
    story.add("arguments", process=2, text=b"cc\0<b>.c\0", parent_pid=2**32 - 1)
    story.states((0, make, RUNNING, FOUND), (10, compiler, RUNNING, CREATED, make), (60, compiler, EXITED))
    story.work(make, "plan", 0, 100)
    story.work(compiler, "compile", 10, 60)
    page = show(browser, story.write())
    page.click("#tab-processes")
    assert [row[1:4] + row[5:] for row in page.rows("#extra")] == [
        ["100 ms", "100 ms", "100", "[make]"],
        ["50.0 ms", "50.0 ms", "200", "cc <b>.c"],
    ]
    page.click("#extra tbody tr:last-child")
    assert page.text("#totals") == "50 samples · 50 ms" and selection(page) == ["--pid", "200"]


def test_a_comparison_names_its_sides_and_fits_a_small_window(browser):
    def runs(parse, store):
        counts = {"parse": parse, "store": store, **dict.fromkeys("abcd", 500)}
        tower = ("app", ["main", *(f"level_{i}" for i in range(40))], 30, MILLISECOND)
        return [tower] + [("app", ["main", name], n, MILLISECOND) for name, n in counts.items()]

    for folder, counts in ("old", (1000, 1000)), ("new", (1600, 400)):
        Path(folder).mkdir()
        profiles.named_stacks(runs(*counts), f"{folder}/trace.pmr")
    pmrec("diff", "--comm", "app", "old/trace.pmr", "new/trace.pmr", "-o", "diff.html")
    page = browser.open("diff.html", width=1024, height=600)
    assert re.search("Beforeold/trace.pmr.*Afternew/trace.pmr.*--comm app", page.text("#facts"))
    red, green, blue = colour(page, 0.5, 1)
    assert box(page, 0.5, 1)[0] == "main" and min(red, blue) > green + 30
    assert page.bounds("#functions tbody tr")["bottom"] < 600
    page = browser.open("diff.html", width=683, height=600)
    assert page.bounds("#functions tbody .name")["width"] > 150


def luminance(channels):
    linear = [c / 3294 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


# Notes the colour of each label, and of what it is written on.
WATCH_LABELS = """void (CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  (window.labels ??= []).push([this.fillStyle, [...this.getImageData(x, y, 1, 1).data]]);
})"""


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_label_can_be_read(browser, theme):
    page = show(browser, profiles.two_threads(), state=f"#theme={theme}")
    page.evaluate(WATCH_LABELS)
    page.click(*in_flame(0.1, 3))
    page.press("/")
    page.type("p")
    labels = page.evaluate("window.labels")
    assert len(labels) > 10
    for ink, (*ground, opacity) in labels:
        darker, lighter = sorted([luminance(bytes.fromhex(ink[1:])), luminance(ground)])
        assert opacity == 255 and (lighter + 0.05) / (darker + 0.05) >= LEAST_CONTRAST
