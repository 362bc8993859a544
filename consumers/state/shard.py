"""A shard: a model with the offsets that it has learnt up to, saved as one unit."""

import dataclasses
from collections.abc import Callable
from typing import Any, BinaryIO, Protocol

import msgspec

from streamnb import from_bytes
from streamnb._hosting import Model, distrusted, frozen, quote, seal, settings_differ, unseal, with_settings_of

from ..errors import UsageError
from ..options import span_text
from ..records import Offsets
from .join_mark import JoinMark, OffsetPairs, Rules

MAGIC = b"SNBSHARD"
FORMAT_VERSION = 2
_PAYLOAD_START = 20
_CHANGEABLE = ("classes", "skip")  # of the identity: they bear only on labels to come


class ShardStore(Protocol):
    def save(self, number: int, data: bytes) -> None:
        """Returns once it is safe. It runs beside the daemon's loop, one call at a time."""


class Origin(msgspec.Struct):
    """How a state of workers began. Each shard has it, so that one which starts later begins in the same way."""

    offsets: OffsetPairs = []  # none for the topics' first
    topic_ids: dict[str, str] = {}
    loaded: list[int] = []  # the shards that do not begin empty
    backup: str | None = None  # the SHA-256 of the one that they come from


class Header(msgspec.Struct):
    """Format 1 has the first four."""

    identity: dict[str, Any]
    topic_ids: dict[str, str]
    offsets: OffsetPairs
    join: JoinMark
    saved_at: float | None = None
    renames: dict[str, Any] = {}
    sections: dict[str, bytes] = {}
    origin: Origin | None = None


class _Stamp(msgspec.Struct):
    saved_at: float | None = None


def peek_saved_at(file: BinaryIO) -> float | None:
    """Without reading the model, and so without the checksum."""
    file.seek(_PAYLOAD_START)
    try:
        return msgspec.json.decode(file.readline(), type=_Stamp).saved_at
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return None


@dataclasses.dataclass
class Shard:
    """`sections` hold what other parts save, by name. `changed` says that it is not as it was loaded."""

    model: Model
    identity: dict[str, Any]
    topic_ids: dict[str, str] = dataclasses.field(default_factory=dict)
    offsets: Offsets = dataclasses.field(default_factory=dict)
    join: JoinMark = dataclasses.field(default_factory=JoinMark)
    saved_at: float | None = None
    renames: dict[str, Any] = dataclasses.field(default_factory=dict)  # from a label's text to its class
    sections: dict[str, bytes] = dataclasses.field(default_factory=dict)
    origin: Origin | None = None
    changed: bool = False

    def frozen(self) -> Callable[[], bytes]:
        """`to_bytes` as of now. The result may be called later, from another thread."""
        fields = {name: getattr(self, name) for name in Header.__struct_fields__ if name != "offsets"}
        header = Header(offsets=sorted(self.offsets.items()), **fields)
        line, model = msgspec.json.encode(header), frozen(self.model)
        return lambda: seal(MAGIC, FORMAT_VERSION, b"\n".join((line, model())))

    def to_bytes(self) -> bytes:
        return self.frozen()()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Shard":
        line, _, model = unseal(MAGIC, FORMAT_VERSION, data, "checkpoint").partition(b"\n")
        with distrusted():
            header = msgspec.json.decode(line, type=Header)
            if header.join.rules is None and header.identity.get("label_wait"):
                header.join.rules = Rules(float(header.identity["label_wait"]))
            if (rules := header.join.rules) and "skip" not in header.identity:  # as 0.2.0 saved it
                header.identity |= {"classes": rules.classes, "skip": list(map(span_text, rules.skip))}
        fields: dict[str, Any] = msgspec.structs.asdict(header) | {"offsets": dict(header.offsets)}
        return cls(from_bytes(model), **fields)

    def adopt(self, identity: dict[str, Any], template: Model, what: str = "the saved state") -> None:
        """Take this run's settings, if what was learnt stays valid under them."""
        waits = self.identity.get("label_wait"), identity.get("label_wait")
        lengthened = waits[0] and waits[1] and waits[1] > waits[0]
        differing = {name for name, value in identity.items() if self.identity.get(name) != value}
        changes = [
            f"--{name.replace('_', '-')} was {quote(self.identity.get(name))} and is now {quote(value)}"
            + (" (it may only grow)" if name == "label_wait" else "")
            for name, value in identity.items()
            if name in differing and name not in _CHANGEABLE and not (name == "label_wait" and lengthened)
        ]
        try:
            saved, self.model = self.model, with_settings_of(self.model, template)
        except ValueError as error:
            changes.append(str(error))
        if changes:
            raise UsageError(f"{what} and this run differ: {'; '.join(changes)}")
        self.changed |= settings_differ(saved, template) or bool(differing)
        self.identity = identity
