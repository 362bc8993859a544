"""Lists of numbers that are one value, such as embeddings. A sample holds each as the bytes of its doubles."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._errors import quote
from ..values import MAX_MAGNITUDE, is_missing, plain, refusal
from .fields import KINDS, Field, Fields

MAX_WIDTH = 4096
MAX_VECTORS = 32  # fields, each of which takes megabytes
LEAST_GUESSED = 64  # numbers in a list that is taken for a vector with no setting
NO_VECTORS = "only a new CalibratedNB or ensemble (--model calibrated or ensemble) reads vectors"
_BY_POSITION = 'to read a list position by position, set it to "gaussian" in features (--feature)'


class VectorReader:
    """`promised` has the widths of the vectors that the model has yet to learn: one sample's, or a batch's."""

    def __init__(self, fields: Fields, promised: dict[Any, int]) -> None:
        self.fields = fields
        self.promised = promised
        self.last: dict[Any, bytes] = {}
        self.width_elsewhere: Callable[[Any], int] = lambda path: 0  # tenants learn vectors that the table does not

    def has(self, field: Field) -> bool:
        """Whether the field has had vectors."""
        return bool(field.vector is not None or field.path in self.promised or self.width_elsewhere(field.path))

    def declared(self, field: Field, value: Any) -> bytes | None:
        """None if the value is missing."""
        if not isinstance(value, list | np.ndarray) and is_missing(value):
            return None
        data = _packed(value)
        if data is None:
            hint = f"; {_BY_POSITION}" if field.kind != KINDS["vector"] and isinstance(value, list) else ""
            raise refusal(field.path, f"a vector must be a list of numbers, none missing, not {quote(value)}{hint}")
        return self.checked(field, data)

    def guessed(self, field: Field, value: Any) -> bytes | None:
        """For a field with no setting. None unless the value looks like an embedding, or those before it did."""
        if self.has(field):
            return self.declared(field, value)
        data = None if f"{field.path}.0" in self.fields.stored else _packed(value)
        if data is None or not LEAST_GUESSED <= len(data) // 8 <= MAX_WIDTH:
            return None
        # Prices, counts and pixels have one sign or are whole, and a list of them may well vary in length.
        numbers = np.frombuffer(data)
        if -MAX_MAGNITUDE <= numbers.min() < 0 < numbers.max() <= MAX_MAGNITUDE and (numbers % 1).any():
            return self.checked(field, data)
        return None

    def checked(self, field: Field, data: bytes) -> bytes:
        width = len(data) // 8
        if not 0 < width <= MAX_WIDTH:
            raise refusal(field.path, f"a vector has from 1 to {MAX_WIDTH} numbers, not {width}")
        column: Any = field.vector
        expected = self.promise(field, width) if column is None else column.width
        if width != expected:
            hint = "" if field.kind == KINDS["vector"] else f"; {_BY_POSITION}"
            raise refusal(field.path, f"the vector has {width} numbers, and those before it had {expected}{hint}")
        # An event is usually predicted and then learnt. As the same object, its vector is not measured twice.
        if data != self.last.get(field.path):
            if not np.abs(np.frombuffer(data)).max() <= MAX_MAGNITUDE:
                raise refusal(field.path, "the vector has a number that is NaN, infinite or beyond ±1e100")
            if len(self.last) > MAX_VECTORS:
                self.last.clear()
            self.last[field.path] = data
        return self.last[field.path]

    def promise(self, field: Field, width: int) -> int:
        if field.path not in self.promised:
            held = sum(stored.vector is not None for stored in self.fields.stored.values())
            if held + len(self.promised) >= MAX_VECTORS:
                raise refusal(field.path, f"a model has room for {MAX_VECTORS} vectors; {_BY_POSITION}")
        return self.promised.setdefault(field.path, self.width_elsewhere(field.path) or width)


def _packed(value: Any) -> bytes | None:
    """None unless it is a flat sequence of numbers, or the text of one, as JSON, NumPy or PostgreSQL write it."""
    if type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind in "biuf":
        return value.astype(float).tobytes()
    try:
        if isinstance(value, str):
            text = value.strip().strip("[]{}()")
            value = list(map(float, text.split("," if "," in text else None)))
        elif hasattr(value, "tolist"):
            value = value.tolist()
        elif type(value) is not list and not isinstance(value, set | frozenset):
            value = plain(value)
        return struct.pack(f"{len(value)}d", *value) if type(value) is list else None
    except (ValueError, OverflowError, struct.error):
        return None
