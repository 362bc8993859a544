"""A sample that has been read, as a line of JSON, and the reader that takes such a line back.

A line has the class's name, the weight and the time, and then three values for each observation:

| Observation | Values |
| --- | --- |
| A number | path, number, null |
| A token | path, count, token |
| Prose | path, its words, the whole text if that is short (true if it is just the words) |
| A vector | path, true, `f` or `d` and its floats or doubles in base 64 |
| Ignored | path, null, why |
"""

import base64
from typing import Any

import cython
import msgspec
import numpy as np

from .._core.naive.engine import Engine
from .._core.reading.prose import Prose
from .._core.reading.reader import Reader
from .._core.reading.vectors import VectorReader
from .._core.state import require
from .._core.values import label_text
from .._errors import InvalidSample, SnapshotError
from .._storage.keys import KeyCodec

if not cython.compiled:
    from .._core.reading.fields import BERNOULLI
    from .._core.reading.reader import number_of
    from .._core.reading.sample import IGNORED, NUMBER, POINT, TOKEN

HEAD = 3
_CODEC = KeyCodec()
_write = msgspec.json.Encoder().encode_into


def line_of(parts: list[Any], is_plain: bool) -> bytearray:
    """`is_plain` says that no part needs `KeyCodec` to keep its type."""
    line = bytearray()
    try:
        _write(parts if is_plain else _CODEC.encode_all(parts), line)
    except UnicodeEncodeError:
        return line_of(parts, False)
    except SnapshotError as error:
        raise InvalidSample(f"with tenants, a category must be one that a file can hold: {error}") from None
    line += b"\n"
    return line


def parts_of(line: Any) -> list[Any]:
    parts = _CODEC.decode_all(msgspec.json.decode(line))
    require(len(parts) >= HEAD and len(parts) % 3 == 0 and type(parts[0]) is str, "a tenant's sample is damaged")
    return parts


def vector_text(data: bytes) -> str:
    """Embeddings are mostly of single precision, and then take half the room."""
    wide = np.frombuffer(data)
    narrow = wide.clip(-1e38, 1e38).astype("<f4")
    kind, values = ("f", narrow) if (narrow == wide).all() else ("d", wide.astype("<f8"))
    return kind + base64.b64encode(values.tobytes()).decode()


def record_of(engine: Engine, label: Any, weight: float, moment: float) -> bytearray:
    """Of the engine's sample, as the engine counts it."""
    sample, is_plain = engine.sample, True
    parts: list[Any] = [label if type(label) is str else label_text(label), weight, moment]
    for i in range(sample.size):
        path, item = sample.field(i).path, sample.items[i]
        amount: Any = sample.numbers[i]
        if engine.column_of(i) is None:
            amount, item = None, item if sample.roles[i] == IGNORED else "max_fields"
        elif isinstance(item, Prose):
            amount = " ".join(item.sequence)
            item = True if item.whole == amount else item.whole
        elif sample.roles[i] == POINT:
            amount, item = True, vector_text(item)
        elif type(item) is list:
            item = tuple(item)
        is_plain &= type(path) is str and (item is None or type(item) is str or type(item) is bool)
        parts += (path, amount, item)
    return line_of(parts, is_plain)


class RecordReader(Reader):
    """Makes an engine take a line's parts for a sample."""

    def serve(self, engine: Engine) -> None:
        self.vectors: VectorReader = VectorReader(engine.fields, {})
        engine.reader, engine.sample, engine.refuses_word_counts = self, self.sample, False

    def read(self, x: Any) -> None:
        self.sample.size = 0
        for at in range(HEAD, len(x), 3):
            field, amount, item = self.fields.at(x[at]), x[at + 1], x[at + 2]
            if amount is None:
                self.sample.add(field, IGNORED, 0.0, item)
            elif amount is True:
                vector = np.frombuffer(base64.b64decode(item[1:]), "<f4" if item[:1] == "f" else "<f8")
                self.sample.add(field, POINT, 1.0, self.vectors.checked(field, vector.astype(float).tobytes()))
            elif type(amount) is str:
                prose = Prose(amount.split(" ") if amount else [], amount if item is True else item)
                self.sample.add(field, TOKEN, 1.0, prose)
            else:
                number = number_of(field.path, amount)
                require(number >= 0 or (item is None and number < 0), "a tenant's sample is damaged")
                if item is not None and field.kind == BERNOULLI:
                    item = list(item)
                self.sample.add(field, NUMBER if item is None else TOKEN, number, item)
