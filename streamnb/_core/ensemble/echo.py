"""Lets a second engine take a sample that the first has read."""

from typing import Any

import cython

from ..reading.fields import Fields
from ..reading.prose import Prose
from ..reading.reader import Reader
from ..reading.sample import Sample

if not cython.compiled:
    from ..reading.sample import IGNORED


class EchoReader(Reader):
    """Repeats the numbers and categories of another reader's sample."""

    def __init__(self, fields: Fields, source: Sample) -> None:
        Reader.__init__(self, fields)
        self.source = source

    def read_mapping(self, x: Any) -> None:
        source = self.source
        for i in range(source.size):
            item = source.items[i]
            if isinstance(item, Prose):
                item = item.whole
                if item is None:
                    continue
            if source.roles[i] != IGNORED:
                field = self.fields.child(self.fields.root, source.field(i).path)
                self.sample.add(field, source.roles[i], source.numbers[i], item)
