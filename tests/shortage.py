"""Runs a command once for each of its allocations, new descriptors and reads, failing that one.

However it fails, the command must either do just what it does with plenty, or say what ran short,
exit with a failure, and leave the user's files as they were.

An error gets lost where one function calls another. So by default a call is failed only if its
stack has a link, two of pmrec's frames in a row, that no failure has passed yet. PMREC_EXHAUSTIVE=1
fails every call, and tries each stack once more with a shortage that lasts.
"""

import os
import re
import shutil
import subprocess
import tempfile
import tty
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from harness import PMREC, run, workload

EXHAUSTIVE = bool(os.environ.get("PMREC_EXHAUSTIVE"))
NAMES_THE_SHORTAGE = re.compile(
    "[Oo]ut of memory|[Cc]annot allocate memory|Too many open files|Input/output error"
    r"|the limit of \d+ open files is reached"
    "|cannot start .*: Resource temporarily unavailable"
)
BLAMES_THE_INPUT = re.compile(
    "damaged|not found|cannot find|is missing|unknown event|another build|not an ELF|install "
)
# These do not check every allocation: they crash, or end the process without its clean-up.
CARELESS_LIBRARIES = re.compile(r"/lib(dw|ncursesw?|tinfo|opencsd)[-._]")
# While it looks for a terminal's description, libtinfo can overwrite the errno of a shortage.
HIDDEN_BY_TINFO = re.compile(r"the terminal type .* is unknown")
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
# A failure that is made up for never reaches the outer links, so they get a few more tries.
ENOUGH_TRIES = 3
# One cause often makes many faults, and finding their functions takes time.
MOST_SHOWN = 10


@dataclass
class Outcome:
    status: int
    output: bytes
    messages: str
    files: dict = field(repr=False)


def read_files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def restore_files(wanted, present):
    for path in present.keys() - wanted.keys():
        path.unlink()
    for path, content in wanted.items():
        if present.get(path) != content:
            path.write_bytes(content)


@contextmanager
def terminal_with(keys):
    """What is drawn on it is never read, and so must be little."""
    outside, inside = os.openpty()
    try:
        tty.setraw(inside)
        os.write(outside, keys)
        yield {"stdin": inside, "stdout": inside}
    finally:
        os.close(inside)
        os.close(outside)


def functions_in(stack):
    """The names of pmrec's own functions in what backtrace_symbols_fd() wrote."""
    offsets = re.findall(r"/pmrec\(\+0x([0-9a-f]+)\)", stack)
    calls = [hex(int(offset, 16) - 1) for offset in offsets]
    return " < ".join(run("addr2line", "-fie", PMREC, *calls).stdout.splitlines()[::2])


@dataclass
class Sweep:
    """One command, in a folder that holds its input."""

    arguments: list
    # The part of a successful run that must never change: all of it, unless the command measures.
    essence: Callable = lambda outcome: outcome
    # A recording that fails keeps what it has, and the earlier trace becomes NAME.old.
    leaves_files: bool = False
    env: dict = field(default_factory=dict)
    # If given, the command runs on a terminal, at which these have been typed.
    keys: bytes = b""

    def attempt(self, **variables):
        """The outcome, its essence, and the library's log."""
        env = {**os.environ, **self.env, **variables, "SHORTAGE_LOG": self.log}
        env["LD_PRELOAD"] = workload("shortage.c", "-shared", "-fPIC", "-ldl")
        command = [PMREC, *map(str, self.arguments)]
        with terminal_with(self.keys) if self.keys else nullcontext(PIPES) as streams:
            result = subprocess.run(
                command, env=env, stderr=subprocess.PIPE, timeout=120, **streams
            )
        messages = result.stderr.decode(errors="replace")
        outcome = Outcome(result.returncode, result.stdout, messages, read_files())
        essence = self.essence(outcome) if outcome.status == self.status else None
        restore_files(self.files, outcome.files)
        shutil.rmtree("cache", ignore_errors=True)
        return outcome, essence, self.log.read_text()

    def fault(self, outcome, essence, stack):
        if essence == self.expected:
            return None
        known = self.plenty.messages.splitlines()
        news = "\n".join(line for line in outcome.messages.splitlines() if line not in known)
        was_ended = outcome.status < 0 or outcome.status > 0 and "pmrec: error" not in news
        if was_ended and CARELESS_LIBRARIES.search(stack):
            intact = self.leaves_files or self.files.items() <= outcome.files.items()
            return None if intact else "was ended by a library, and lost a file"
        if HIDDEN_BY_TINFO.search(news) and "/libtinfo" in stack:
            return None
        if outcome.status < 0:
            return f"died of signal {-outcome.status}"
        if outcome.status == 0:
            return f"succeeded with another result: {news}"
        if not NAMES_THE_SHORTAGE.search(news) or BLAMES_THE_INPUT.search(news):
            return f"blamed something else: {news}"
        if outcome.files not in (self.files, self.plenty.files) and not self.leaves_files:
            return f"failed, and changed the files: {news}"
        return None

    def cases(self, log, tried):
        """Each is the library's variables, and the links of the stack that they fail."""
        for line, count in Counter(log.splitlines()).items():
            stack, *frames = line.split()
            links = set(zip(["library", *frames], frames))
            if EXHAUSTIVE:
                yield from (({"SHORTAGE_AT": f"{stack} {n}"}, links) for n in range(count))
                yield {"SHORTAGE_AT": f"{stack} 0", "SHORTAGE_LASTS": "1"}, links
            elif not tried[stack] and any(tried[link] < ENOUGH_TRIES for link in links):
                tried[stack] = 1
                yield {"SHORTAGE_AT": f"{stack} 0"}, links

    def check(self, tried, status=0):
        """`tried` counts the stacks and the links that earlier sweeps have failed, and grows."""
        self.files, self.status = read_files(), status
        self.env = {"XDG_CACHE_HOME": Path("cache").resolve(), "DEBUGINFOD_URLS": "", **self.env}
        with tempfile.NamedTemporaryFile() as log:
            self.log = Path(log.name)
            self.plenty, self.expected, calls = self.attempt()
            assert self.plenty.status == status, self.plenty.messages
            assert calls, "the preloaded library saw no call"
            faults, runs, failures = [], 0, 0
            for case, links in self.cases(calls, tried):
                outcome, essence, stack = self.attempt(**case)
                runs, failures = runs + 1, failures + bool(stack)
                tried.update(dict.fromkeys(links, 1 if essence == self.expected else ENOUGH_TRIES))
                if fault := self.fault(outcome, essence, stack):
                    faults.append((fault, stack))
        print(f"{failures} calls were failed in {runs} runs")
        shown = faults[:: len(faults) // MOST_SHOWN + 1]
        lines = [f"{fault[:160]!r} after {functions_in(stack)}" for fault, stack in shown]
        assert not faults, "\n".join([f"{self.arguments}: {len(faults)} faults, such as", *lines])
        assert runs < 20 or failures > runs / 2, "the stacks are not the same from run to run"
