"""What a test does with a page, as a user would. Each real browser supplies the abstract methods."""

import abc
from pathlib import Path
from typing import Any

NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


class Browser(abc.ABC):
    @abc.abstractmethod
    def close(self) -> None: ...

    @abc.abstractmethod
    def evaluate(self, expression: str) -> Any:
        """Waits for the value if it is a promise."""

    @abc.abstractmethod
    def errors(self) -> list[Any]:
        """What has gone wrong in the page."""

    @abc.abstractmethod
    def resize(self, width: int, height: int) -> None: ...

    @abc.abstractmethod
    def navigate(self, url: str) -> None:
        """Loads another document."""

    @abc.abstractmethod
    def return_from_other_page(self) -> None: ...

    @abc.abstractmethod
    def send_mouse(self, action: str, x: float, y: float) -> None:
        """The action is Moved, Pressed or Released."""

    @abc.abstractmethod
    def send_key(self, key: str, shift: bool) -> None: ...

    @abc.abstractmethod
    def send_text(self, text: str) -> None: ...

    @abc.abstractmethod
    def screenshot(self) -> str:
        """A PNG file, in base 64."""

    def settle(self) -> None:
        """Waits until the page has drawn what is due, and checks that nothing went wrong."""
        while self.evaluate(f"{NEXT_FRAME}.then(() => document.body.hasAttribute('aria-busy'))"):
            pass
        assert not (errors := self.errors()), errors

    def open(self, path: str, state: str = "", width: int = 1280, height: int = 1600) -> "Browser":
        """`state` is the end of a link, from its "#" on."""
        self.navigate("about:blank")
        self.resize(width, height)
        self.navigate(Path(path).resolve().as_uri() + state)
        self.settle()
        return self

    def link(self) -> str:
        return str(self.evaluate("location.hash"))

    def back(self) -> None:
        """Within the page."""
        self.evaluate(
            "new Promise(done => { addEventListener('popstate', () => done(0)); history.back(); })"
        )
        self.settle()

    def leave_and_return(self) -> None:
        elsewhere = Path("elsewhere.html")
        elsewhere.write_text("<!doctype html><title>Elsewhere</title>")
        self.navigate(elsewhere.resolve().as_uri())
        self.return_from_other_page()
        self.settle()

    def each(self, selector: str, expression: str) -> Any:
        """The value of an expression in `e`, for each element that a selector finds."""
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def text(self, selector: str) -> str:
        return str(self.each(selector, "e.textContent")[0])

    def rows(self, table: str) -> Any:
        return self.each(f"{table} tbody tr", "[...e.cells].map(cell => cell.textContent)")

    def is_shown(self, selector: str) -> bool:
        return any(self.each(selector, "e.checkVisibility()"))

    def bounds(self, selector: str) -> Any:
        return self.each(selector, "e.getBoundingClientRect().toJSON()")[0]

    def mouse(self, action: str, selector: str, across: float = 0.5, down: float | None = None) -> None:
        """`across` is a part of the element's width, and `down` is in pixels."""
        box = self.bounds(selector)
        y = box["y"] + (box["height"] / 2 if down is None else down)
        self.send_mouse(action, box["x"] + across * box["width"], y)
        self.settle()

    def click(self, selector: str, across: float = 0.5, down: float | None = None) -> None:
        self.each(selector, "e.scrollIntoView({block: 'nearest'})")
        self.mouse("Pressed", selector, across, down)
        self.mouse("Released", selector, across, down)

    def drag(self, selector: str, start: float, end: float) -> None:
        self.mouse("Pressed", selector, start, 10)
        self.mouse("Released", selector, end, 10)

    def focus(self, selector: str) -> None:
        self.each(selector, "e.focus()")

    def press(self, *keys: str, shift: bool = False) -> None:
        for key in keys:
            self.send_key(key, shift)
            self.settle()

    def type(self, text: str) -> None:
        self.send_text(text)
        self.settle()
