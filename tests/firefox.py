"""Drives a headless Firefox through Marionette, its protocol of WebDriver's commands."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import pytest

from browser import Browser

PREFERENCES = {
    # It picks a free port, and writes that into its folder.
    "marionette.port": 0,
    # It stays off the network, and starts no process that the page does not need.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "extensions.enabledScopes": 0,
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
    "general.smoothScroll": False,
}
# WebDriver's characters for the keys that have none.
KEYS = {
    "Backspace": "\ue003",
    "Tab": "\ue004",
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Escape": "\ue00c",
    "End": "\ue010",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}
BUTTON_ACTIONS = {"Pressed": "pointerDown", "Released": "pointerUp"}
PATIENCE_SECONDS = 240
# No listener can be added before the page starts, but a fault in that leaves it undrawn.
WATCH_ERRORS = """(() => {
  if (!window.faults) addEventListener("error", ({message}) => window.faults.push(message));
  return window.faults ??= document.getElementById("totals").textContent ? [] : ["nothing was drawn"];
})()"""


class Firefox(Browser):
    def __init__(self) -> None:
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        if not program:
            pytest.skip("Firefox is not installed")
        self.folder = Path(tempfile.mkdtemp(prefix="pmrec-firefox-"))
        lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items()]
        (self.folder / "user.js").write_text("".join(lines))
        self.process = subprocess.Popen(
            [program, "--headless", "--marionette", "--offline", "--profile", self.folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder)},
        )
        try:
            self.socket = socket.create_connection(("127.0.0.1", self.port()), PATIENCE_SECONDS)
            self.stream = self.socket.makefile("rb")
            self.count = 0
            self.receive()
            self.call("NewSession", timeouts={"script": PATIENCE_SECONDS * 1000})
        except BaseException:
            self.close()
            raise

    def port(self) -> int:
        path = self.folder / "MarionetteActivePort"
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (path.exists() and path.read_text()):
            if self.process.poll() is not None:
                pytest.skip("Firefox does not start here")
            assert time.monotonic() < deadline, "Firefox does not answer"
            time.sleep(0.05)
        return int(path.read_text())

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def receive(self) -> Any:
        """A message is its length, a colon and JSON."""
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has ended"
            length += digit
        return json.loads(self.stream.read(int(length)))

    def call(self, command: str, **parameters: Any) -> Any:
        self.count += 1
        request = json.dumps([0, self.count, f"WebDriver:{command}", parameters]).encode()
        self.socket.sendall(b"%d:%s" % (len(request), request))
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value") if result else None

    def evaluate(self, expression: str) -> Any:
        return self.call("ExecuteScript", script=f"return ({expression});", args=[])

    def errors(self) -> list[Any]:
        return list(self.evaluate(WATCH_ERRORS))

    def resize(self, width: int, height: int) -> None:
        sides, bars = self.evaluate("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self.call("SetWindowRect", width=width + sides, height=height + bars)

    def navigate(self, url: str) -> None:
        self.call("Navigate", url=url)

    def return_from_other_page(self) -> None:
        self.call("Back")

    def send_mouse(self, action: str, x: float, y: float) -> None:
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0}]
        if action in BUTTON_ACTIONS:
            steps.append({"type": BUTTON_ACTIONS[action], "button": 0})
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def send_strokes(self, strokes: list[tuple[str, str]]) -> None:
        steps = [{"type": f"key{way}", "value": KEYS.get(key, key)} for way, key in strokes]
        self.call("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": steps}])

    def send_key(self, key: str, shift: bool) -> None:
        strokes = [("Down", key), ("Up", key)]
        self.send_strokes([("Down", "Shift"), *strokes, ("Up", "Shift")] if shift else strokes)

    def send_text(self, text: str) -> None:
        self.send_strokes([(way, letter) for letter in text for way in ("Down", "Up")])

    def screenshot(self) -> str:
        return str(self.call("TakeScreenshot", full=False))
