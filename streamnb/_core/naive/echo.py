"""Lets further engines take a sample that the first has read, so that one reading feeds several tables."""

from typing import Any

import cython

from ..reading.fields import Fields
from ..reading.prose import Prose
from ..reading.reader import Reader
from ..reading.sample import Sample

if not cython.compiled:
    from ..reading.sample import IGNORED, POINT


class EchoReader(Reader):
    """Repeats another reader's sample in its own fields. That reader must have read the event first."""

    def __init__(self, fields: Fields, source: Sample) -> None:
        Reader.__init__(self, fields)
        self.source = source

    def read_mapping(self, x: Any) -> None:
        for i in range(self.source.size):
            self.repeat(i, self.source.items[i])

    def repeat(self, i: int, item: Any) -> None:
        field = self.fields.child(self.fields.root, self.source.field(i).path)
        self.sample.add(field, self.source.roles[i], self.source.numbers[i], item)


class CategoryEchoReader(EchoReader):
    """Repeats only numbers and categories, for an engine that cannot count prose. A short text is a category."""

    def read_mapping(self, x: Any) -> None:
        for i in range(self.source.size):
            item = self.source.items[i]
            if isinstance(item, Prose):
                if item.whole is not None:
                    self.repeat(i, item.whole)
            elif self.source.roles[i] != IGNORED and self.source.roles[i] != POINT:
                self.repeat(i, item)
