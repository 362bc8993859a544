# cython: boundscheck=True
"""A table that can be saved without being copied: a page is copied only when it is next written."""

from typing import Any, Final

import numpy as np

from ..arrays import Array, Floats, Ints
from ..state import require

ROWS: Final = 256  # in a page


class Page:
    """Its words can be read as either type."""

    def __init__(self, words: Array) -> None:
        self.words = words
        self.floats: Floats = words
        self.ints: Ints = words.view("i8")
        self.is_shared = False


class Pages:
    """Rows of `width` words. One that was never written is all zeros."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.pages: list[Page] = []
        self.blank = Page(np.zeros(ROWS * width))
        self.blank.is_shared = True

    def start(self, row: int) -> int:
        """Of the row, within its page."""
        return row % ROWS * self.width

    def to_read(self, row: int) -> Page:
        return self.pages[row // ROWS] if row // ROWS < len(self.pages) else self.blank

    def to_write(self, row: int) -> Page:
        page = self.to_read(row)
        if page.is_shared:
            page = Page(page.words.copy())
            while len(self.pages) <= row // ROWS:
                self.pages.append(self.blank)
            self.pages[row // ROWS] = page
        return page

    def clear(self, row: int) -> None:
        page, start = self.to_write(row), self.start(row)
        for at in range(start, start + self.width):
            page.ints[at] = 0

    def move(self, source: int, row: int) -> None:
        words = self.to_read(source).words[self.start(source) : self.start(source) + self.width]
        self.to_write(row).words[self.start(row) : self.start(row) + self.width] = words
        self.clear(source)

    def rows_with(self, first_word: int) -> list[int]:
        rows: list[int] = []
        for number, page in enumerate(self.pages):
            rows += (number * ROWS + np.flatnonzero(page.words.view("i8")[:: self.width] == first_word)).tolist()
        return rows

    def is_blank(self) -> bool:
        return not any([page.words.any() for page in self.pages])

    def memory(self) -> int:
        return 8 * ROWS * self.width * len(self.pages)

    def state(self, rows: int) -> list[Any]:
        """The first so many rows, as they are now whatever is written later."""
        parts = []
        for first in range(0, rows, ROWS):
            page = self.to_read(first)
            page.is_shared = True
            parts.append(page.words[: (rows - first) * self.width].astype("<f8", copy=False).data.cast("B"))
        return parts

    def restore(self, parts: list[Any], rows: int) -> list[Array]:
        """Returns the pages' words, a row to a line, for the caller to check."""
        sizes = [8 * self.width * min(rows - first, ROWS) for first in range(0, rows, ROWS)]
        require([len(part) for part in parts] == sizes, "a history's table has the wrong size")
        tables = [np.zeros(ROWS * self.width) for _ in parts]
        for words, part in zip(tables, parts, strict=True):
            words[: len(part) // 8] = np.frombuffer(part, "<f8")
        self.pages = [Page(words) for words in tables]
        return [words.reshape(ROWS, self.width) for words in tables]
