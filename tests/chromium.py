"""Drives a headless Chromium over its debugging pipe, with a real mouse and keyboard's events."""

import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
from typing import Any

import pytest

from browser import Browser

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
).split() + ["--host-resolver-rules=MAP * ~NOTFOUND"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowUp": 38, "ArrowDown": 40}
SHIFT = 8


class Chromium(Browser):
    def __init__(self) -> None:
        names = ("chromium", "chromium-browser", "google-chrome")
        program = next((name for name in names if shutil.which(name)), None)
        if not program:
            pytest.skip("Chromium is not installed")
        self.folder = tempfile.mkdtemp(prefix="pmrec-chromium-")
        its_input, self.output = os.pipe()
        self.input, its_output = os.pipe()

        def place_pipes() -> None:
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
        self.unread, self.count = b"", 0
        self.events: list[Any] = []
        self.session: dict[str, str] = {}
        try:
            target = self.call("Target.createTarget", url="about:blank")
        except (EOFError, BrokenPipeError):
            self.close()
            pytest.skip(f"{program} does not start here")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        """Chromium ends when its pipe does."""
        os.close(self.output)
        try:
            self.process.wait(timeout=30)
        finally:
            self.process.kill()
            os.close(self.input)
            shutil.rmtree(self.folder, ignore_errors=True)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.input], [], [], 240)[0], "Chromium does not answer"
            if not (data := os.read(self.input, 1 << 20)):
                raise EOFError("Chromium has ended")
            self.unread += data
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, **parameters: Any) -> Any:
        self.count += 1
        request = {"id": self.count, "method": method, "params": parameters, **self.session}
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.count:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def happened(self, method: str) -> list[Any]:
        self.evaluate("0")
        return [event["params"] for event in self.events if event["method"] == method]

    def errors(self) -> list[Any]:
        logged = [each["entry"] for each in self.happened("Log.entryAdded")]
        errors = [entry for entry in logged if entry["level"] == "error"]
        return errors + self.happened("Runtime.exceptionThrown")

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme: str) -> None:
        """The system's theme."""
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def load(self, method: str, **parameters: Any) -> None:
        self.events.clear()
        self.call(method, **parameters)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.events.append(self.receive())

    def navigate(self, url: str) -> None:
        self.load("Page.navigate", url=url)

    def return_from_other_page(self) -> None:
        history = self.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        self.load("Page.navigateToHistoryEntry", entryId=entry["id"])

    def send_mouse(self, action: str, x: float, y: float) -> None:
        button = "none" if action == "Moved" else "left"
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, button=button, clickCount=1)

    def send_key(self, key: str, shift: bool) -> None:
        described = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0), "modifiers": SHIFT * shift}
        text = {"text": "\r"} if key == "Enter" else {}
        self.call("Input.dispatchKeyEvent", type="keyDown", **described, **text)
        self.call("Input.dispatchKeyEvent", type="keyUp", **described)

    def send_text(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def screenshot(self) -> str:
        return str(self.call("Page.captureScreenshot")["data"])
