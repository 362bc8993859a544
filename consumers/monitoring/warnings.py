"""What the user should know now. Each warning is logged once, and stays on the page while it holds."""

import logging
from collections.abc import Hashable

log = logging.getLogger("streamnb")


class Warnings:
    def __init__(self) -> None:
        self._texts: dict[Hashable, str] = {}

    def post(self, key: Hashable, text: str) -> None:
        if key not in self._texts:
            log.warning("%s", text)
        self._texts[key] = text

    def clear(self, key: Hashable) -> None:
        self._texts.pop(key, None)

    def current(self) -> list[str]:
        return list(self._texts.values())
