"""A shard: a model with the offsets that it has learnt up to, saved as one unit."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, Protocol

import msgspec

from streamnb._hosting import (
    Model,
    Pieces,
    distrusted,
    from_payload,
    frozen,
    model_from_bytes,
    quote,
    remember_event_fields,
    seal_pieces,
    settings_differ,
    to_payload,
    to_pieces,
    unseal,
    version_of,
    with_settings_of,
)

from ..engine.erasures import ErasureMark
from ..engine.join_mark import JoinMark, OffsetPairs
from ..errors import UsageError
from ..records import Offsets
from ..tenants import tenant_path
from . import migration

MAGIC = b"SNBSHARD"
FORMAT_VERSION = 3
_PAYLOAD_START = 20
_CHANGEABLE = ("classes", "drop_class", "skip")  # of the identity: they bear only on labels to come


class ShardStore(Protocol):
    def save(self, number: int, data: Pieces) -> float | None:
        """Returns once it is safe, with the time of the oldest checkpoint if it keeps any older one.

        It runs beside the daemon's loop, one call at a time.
        """


class Origin(msgspec.Struct):
    """How a state of workers began. Each shard has it, so that one which starts later begins in the same way."""

    offsets: OffsetPairs = []  # none for the topics' first
    topic_ids: dict[str, str] = {}
    loaded: list[int] = []  # the shards that do not begin empty
    backup: str | None = None  # the SHA-256 of the one that they come from


class Header(msgspec.Struct):
    """A checkpoint's payload. A reader keeps the `sections` that it does not know."""

    identity: dict[str, Any]  # the options that the state remembers
    topic_ids: dict[str, str]
    offsets: OffsetPairs  # each partition's next record
    join: JoinMark
    model: bytes  # a whole model file
    saved_at: float | None = None
    renames: dict[str, Any] = {}
    sections: dict[str, bytes] = {}
    origin: Origin | None = None


class _JoinStamp(msgspec.Struct):
    erasures: ErasureMark = msgspec.field(default_factory=ErasureMark)


class Stamp(msgspec.Struct):
    """The part of a header that decides how long its checkpoint is kept."""

    saved_at: float | None = None
    join: _JoinStamp = msgspec.field(default_factory=_JoinStamp)


def peek_stamp(file: BinaryIO) -> Stamp:
    """Without reading the model, and so without the checksum."""
    file.seek(_PAYLOAD_START)
    try:
        return msgspec.json.decode(file.readline(), type=Stamp)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return Stamp()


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
    carried: Callable[[], Iterator[Any]] | None = None  # the waiting records of the backup that it comes from

    def frozen(self) -> Callable[[], Pieces]:
        """`to_bytes` as of now. The result may be called once, later, from another thread."""
        fields = {name: getattr(self, name) for name in Header.__struct_fields__}
        fields |= {"offsets": sorted(self.offsets.items()), "model": None}
        copy, model = msgspec.to_builtins(fields, builtin_types=(bytes,)), frozen(self.model)
        return lambda: seal_pieces(MAGIC, FORMAT_VERSION, to_pieces(copy | {"model": model()}))

    def to_bytes(self) -> bytes:
        return bytes(self.frozen()())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Shard":
        payload = unseal(MAGIC, FORMAT_VERSION, data, "checkpoint")
        if version_of(data) < FORMAT_VERSION:
            with distrusted():
                payload = to_payload(migration.upgraded_checkpoint(payload))
        header = from_payload(payload, Header)
        model, paths = model_from_bytes(header.model), ("label", "id_field", "time_field")
        remember_event_fields(model, **{name: header.identity.get(name) for name in paths})
        changed: dict[str, Any] = {"offsets": dict(header.offsets), "model": model}
        return cls(**msgspec.structs.asdict(header) | changed)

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
        if tenant_path(template) and not tenant_path(self.model):
            changes.append("it has no tenants: export its model with --save, and --load that into a new state")
        try:
            saved, self.model = self.model, with_settings_of(self.model, template)
        except ValueError as error:
            changes.append(str(error))
        if changes:
            raise UsageError(f"{what} and this run differ: {'; '.join(changes)}")
        self.changed |= settings_differ(saved, template) or bool(differing)
        self.identity = identity
