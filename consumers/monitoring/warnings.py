"""What the user should know now. Each warning is logged once, and stays on the page while it holds."""

import logging
from collections.abc import Container, Hashable, Mapping
from typing import Any

log = logging.getLogger("streamnb")


class Warnings:
    """`source` goes before each text in the log."""

    def __init__(self, source: str = "") -> None:
        self._source = source
        self._texts: dict[Hashable, str] = {}
        self._parts: list[Warnings] = []

    def part(self) -> "Warnings":
        """A board of its own for one reviewer, shown with this one."""
        self._parts.append(Warnings(self._source))
        return self._parts[-1]

    def __contains__(self, key: Hashable) -> bool:
        return key in self._texts

    def post(self, key: Hashable, text: str, is_logged: bool = False) -> None:
        if key not in self._texts and not is_logged:
            log.warning("%s%s", self._source, text)
        self._texts[key] = text

    def clear(self, key: Hashable) -> None:
        self._texts.pop(key, None)

    def replace(self, texts: Mapping[Any, str], logged: Container[Hashable] = ()) -> None:
        """Post these, and take all others down."""
        for key in self._texts.keys() - texts.keys():
            self.clear(key)
        for key, text in texts.items():
            self.post(key, text, key in logged)

    def posted(self) -> dict[Any, str]:
        return dict(self._texts)

    def current(self) -> list[str]:
        return [text for board in (self, *self._parts) for text in board.posted().values()]
