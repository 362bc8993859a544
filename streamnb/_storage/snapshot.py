"""A model's kind, arguments and state as bytes. The format is in docs/file-format.md."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from .._core.settings import RULES_VERSION
from .._core.state import Keys, ModelState, Part, require
from .._errors import SnapshotError
from .envelope import NewerFormat, seal, unseal
from .keys import KeyCodec
from .slices import slices

MAGIC = b"STREAMNB"
FORMAT_VERSION = 2


class Recipe(Part):
    """What builds an empty model. `features` alternates paths and kinds."""

    kind: str
    names: list[str]
    values: Keys
    features: Keys | None = None
    models: "list[Recipe] | None" = None
    rules: int = 1

    @classmethod
    def of(cls, kind: str, arguments: Mapping[str, Any], models: "list[Recipe] | None", rules: int) -> "Recipe":
        simple = {name: value for name, value in arguments.items() if name not in ("features", "models")}
        features = arguments.get("features")
        pairs = None if features is None else Keys(part for pair in features.items() for part in pair)
        return cls(kind, list(simple), Keys(simple.values()), pairs, models, rules)

    def newest_rules(self) -> int:
        return max([self.rules, *(member.newest_rules() for member in self.models or [])])

    def arguments(self) -> dict[str, Any]:
        arguments = dict(zip(self.names, self.values.items, strict=True))
        if self.features is not None:
            arguments["features"] = dict(zip(self.features.items[::2], self.features.items[1::2], strict=True))
        return arguments


class Snapshot(Part):
    rules: int
    recipe: Recipe
    state: ModelState


def encode(recipe: Recipe, state: Any, foreign: list[Any] | None = None) -> bytes:
    codec = KeyCodec(foreign)
    snapshot = Snapshot(recipe.newest_rules(), recipe, state)
    payload = msgspec.json.encode(snapshot, enc_hook=lambda keys: codec.encode_all(keys.items))
    return seal(MAGIC, FORMAT_VERSION, payload)


def encode_in_slices(recipe: Recipe, state: Any) -> bytes:
    """`encode`, for a background thread: slower, but it never holds the GIL for long."""
    payload = b"".join(list(slices(Snapshot(recipe.newest_rules(), recipe, state), KeyCodec())))
    return seal(MAGIC, FORMAT_VERSION, payload)


def decode(data: bytes, foreign: list[Any] | None = None) -> Snapshot:
    payload = unseal(MAGIC, FORMAT_VERSION, bytes(memoryview(data)), "model file")
    codec = KeyCodec(foreign)
    with distrusted():
        snapshot = msgspec.json.decode(
            payload, type=Snapshot, dec_hook=lambda _, keys: Keys(codec.decode_all(keys))
        )
    if snapshot.rules > RULES_VERSION:
        raise NewerFormat(f"the model reads values by the newer rules of version {snapshot.rules}")
    require(0 < snapshot.rules == snapshot.recipe.newest_rules(), "unknown rules for reading values")
    return snapshot


@contextlib.contextmanager
def distrusted() -> Iterator[None]:
    """A valid checksum does not make the contents right."""
    try:
        yield
    except SnapshotError:
        raise
    except (ValueError, TypeError, ArithmeticError, RecursionError, msgspec.MsgspecError) as error:
        raise SnapshotError(f"the snapshot is inconsistent: {error}") from None
