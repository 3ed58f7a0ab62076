"""Drives a headless Chromium over its debugging pipe, with a real mouse and keyboard's events."""

import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
).split()


class Chromium:
    def __init__(self):
        names = ("chromium", "chromium-browser", "google-chrome")
        program = next(filter(None, map(shutil.which, names)), None)
        if not program:
            pytest.skip("Chromium is not installed")
        self.folder = tempfile.mkdtemp(prefix="pmrec-chromium-")
        its_input, self.output = os.pipe()
        self.input, its_output = os.pipe()

        def place_pipes():
            # It reads descriptor 3 and writes 4, either of which may be in use for the other.
            moved = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (its_input, its_output)]
            os.dup2(moved[0], 3)
            os.dup2(moved[1], 4)

        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            [program, *FLAGS, *as_root, f"--user-data-dir={self.folder}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            close_fds=False,
            preexec_fn=place_pipes,
        )
        os.close(its_input)
        os.close(its_output)
        self.unread, self.count, self.events, self.session = b"", 0, [], {}
        try:
            target = self.call("Target.createTarget", url="about:blank")
        except (EOFError, BrokenPipeError):
            self.close()
            pytest.skip(f"{program} does not start here")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        """Chromium ends when its pipe does."""
        os.close(self.output)
        try:
            self.process.wait(timeout=30)
        finally:
            self.process.kill()
            os.close(self.input)
            shutil.rmtree(self.folder, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.input], [], [], 240)[0], "Chromium does not answer"
            if not (data := os.read(self.input, 1 << 20)):
                raise EOFError("Chromium has ended")
            self.unread += data
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        self.count += 1
        request = {"id": self.count, "method": method, "params": parameters, **self.session}
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.count:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def happened(self, method):
        self.evaluate("0")
        return [event["params"] for event in self.events if event["method"] == method]

    def settle(self):
        """Waits until the page has drawn what is due, and checks that nothing went wrong."""
        frame = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
        while self.evaluate(f"{frame}.then(() => document.body.hasAttribute('aria-busy'))"):
            pass
        logged = [each["entry"] for each in self.happened("Log.entryAdded")]
        errors = [entry for entry in logged if entry["level"] == "error"]
        errors += self.happened("Runtime.exceptionThrown")
        assert not errors, errors

    def open(self, path, scheme="light", width=1280, height=1600):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        self.events.clear()
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.events.append(self.receive())
        self.settle()
        return self

    def each(self, selector, expression):
        """The value of an expression in `e`, for each element that a selector finds."""
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def text(self, selector):
        return self.each(selector, "e.textContent")[0]

    def rows(self, table):
        return self.each(f"{table} tbody tr", "[...e.cells].map(cell => cell.textContent)")

    def mouse(self, action, selector, across=0.5, down=None):
        """`across` is a part of the element's width, and `down` is in pixels."""
        box = self.each(selector, "e.getBoundingClientRect().toJSON()")[0]
        self.call(
            "Input.dispatchMouseEvent",
            type=f"mouse{action}",
            x=box["x"] + across * box["width"],
            y=box["y"] + (box["height"] / 2 if down is None else down),
            button="none" if action == "Moved" else "left",
            clickCount=1,
        )
        self.settle()

    def click(self, *place):
        self.mouse("Pressed", *place)
        self.mouse("Released", *place)

    def drag(self, selector, start, end):
        self.mouse("Pressed", selector, start, 10)
        self.mouse("Released", selector, end, 10)

    def press(self, key, code=0):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code)
        self.settle()

    def type(self, text):
        self.call("Input.insertText", text=text)
        self.settle()
