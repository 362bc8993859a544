# cython: boundscheck=True, wraparound=True
"""What a history reads in an event: its entities, and its numbers."""

import functools
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, Final

from ..._errors import quote
from ..reading.fields import KINDS, Fields
from ..values import MAX_DEPTH, MAX_MAGNITUDE, plain, refusal

_NUMERIC_KINDS: Final = (KINDS["gaussian"], KINDS["lognormal"], KINDS["histogram"])
_REMEMBERED_PATHS: Final = 10_000
_LONGEST_PATH: Final = 100


def pop_path(x: dict[Any, Any], path: str) -> Any:
    """Remove the value at a dotted path. An object that it lies in is replaced by a copy, not changed."""
    if path in x:
        return x.pop(path)
    dot = path.find(".")
    while dot >= 0:
        head = path[:dot]
        if isinstance(x.get(head), Mapping):
            inner = dict(x[head])
            value = pop_path(inner, path[dot + 1 :])
            if value is not None or len(inner) < len(x[head]):
                x[head] = inner
                if not inner:
                    del x[head]
                return value
        dot = path.find(".", dot + 1)
    return None


def key_of(path: str, value: Any) -> int:
    """63 bits of a digest, so that an id of any length takes the same room; 0 for no id. 7, 7.0 and "7" are one."""
    if type(value) is not str and type(value) is not int:
        value = plain(value)
        if value is None:
            return 0
        if isinstance(value, list | dict):
            raise refusal(path, f"an entity must be a number or a string, not {quote(value)}")
        if type(value) is float and value.is_integer():
            value = int(value)
    if type(value) is int and value.bit_length() > 4096:
        raise refusal(path, "the number is too long for an id")
    text = str(value).strip()
    if not text:
        return 0
    if text.endswith(".0") and text[:-2].isdigit():  # as pandas writes a column with gaps
        text = text[:-2]
    digest = blake2b(f"{path}\0{text}".encode("utf-8", "surrogatepass")).digest()
    return int.from_bytes(digest[:8], "little") >> 1 or 1


@functools.lru_cache(4096)
def tenant_key(name: str | None) -> int:
    """What stands for a tenant where its name must not: 63 bits of a digest, the highest set. 0 for none."""
    return 0 if name is None else int.from_bytes(blake2b(name.encode()).digest()[:8]) >> 2 | 1 << 62


class HistoryReader:
    """`fields` are a model's. What it ignores, or reads as an id, a time or a category, is no number here."""

    def __init__(self, paths: list[str], fields: Fields) -> None:
        self.paths = paths
        self.fields = fields
        self.last: tuple[list[Any], list[int]] = [None] * len(paths), [0] * len(paths)
        self.is_measured: dict[Any, bool] = {}
        for path in paths:
            if (kind := fields.kind_of(f"{path}.events")) and kind not in _NUMERIC_KINDS:
                raise ValueError(
                    f"a kind in features (--feature) would apply to the history of {quote(path)}: drop it"
                )

    def take_keys(self, x: dict[Any, Any]) -> list[int]:
        ids = [pop_path(x, path) for path in self.paths]
        last_ids, keys = self.last
        # An event is usually transformed and then learnt, and hashing takes longer than either.
        for i in range(len(ids)):
            if ids[i] is not last_ids[i]:
                keys = [key_of(self.paths[place], ids[place]) for place in range(len(ids))]
                self.last = ids, keys
                break
        return keys

    def numbers_in(self, x: dict[Any, Any]) -> dict[str, float]:
        found: dict[str, float] = {}
        self.walk(x, "", 0, found)
        return found

    def walk(self, x: dict[Any, Any], prefix: str, depth: int, found: dict[str, float]) -> None:
        for key, value in x.items():
            if type(value) is str:
                value = self.fields.rules.number_in(value.strip())
            elif type(value) is not float and type(value) is not int and type(value) is not list:
                value = plain(value)
            if type(value) is dict and depth < MAX_DEPTH:
                self.walk(value, f"{prefix}{key}.", depth + 1, found)
            elif (type(value) is float or type(value) is int) and abs(value) <= MAX_MAGNITUDE:
                path = f"{prefix}{key}" if depth or type(key) is not str else key
                if self.measures(path):
                    found[path] = float(value)

    def measures(self, path: str) -> bool:
        verdict = self.is_measured.get(path)
        if verdict is None:
            if len(path) > _LONGEST_PATH or not path.isprintable():
                return False
            if len(self.is_measured) >= _REMEMBERED_PATHS:
                self.is_measured.clear()
            kind, hints = self.fields.kind_of(path), self.fields.rules.hints(path)
            verdict = kind in _NUMERIC_KINDS if kind else not (hints.names_id or hints.names_time)
            self.is_measured[path] = verdict
        return verdict
