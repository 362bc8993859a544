"""A shard: a model with the offsets that it has learnt up to, saved as one unit."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import msgspec

from streamnb import from_bytes
from streamnb._core.reading.values import label_text
from streamnb._core.state import Keys
from streamnb._errors import quote
from streamnb._models.base import Model
from streamnb._storage.envelope import seal, unseal
from streamnb._storage.snapshot import distrusted

from ..errors import UsageError
from ..records import Offsets, Partition

MAGIC = b"SNBSHARD"
FORMAT_VERSION = 1


class JoinMark(msgspec.Struct):
    """Where the late-label join is rebuilt from. The waiting records themselves stay in their topics."""

    watermark: float | None = None
    reread: list[tuple[Partition, int]] = []
    closed: list[tuple[Partition, int]] = []


class Header(msgspec.Struct):
    identity: dict[str, Any]
    topic_ids: dict[str, str]
    offsets: list[tuple[Partition, int]]
    join: JoinMark


@dataclasses.dataclass
class Shard:
    model: Model
    identity: dict[str, Any]
    topic_ids: dict[str, str] = dataclasses.field(default_factory=dict)
    offsets: Offsets = dataclasses.field(default_factory=dict)
    join: JoinMark = dataclasses.field(default_factory=JoinMark)
    reconfigured: bool = False

    def to_bytes(self) -> bytes:
        header = Header(self.identity, self.topic_ids, sorted(self.offsets.items()), self.join)
        return seal(MAGIC, FORMAT_VERSION, msgspec.json.encode(header) + b"\n" + self.model.to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Shard":
        line, _, model = unseal(MAGIC, FORMAT_VERSION, data, "checkpoint").partition(b"\n")
        with distrusted():
            header = msgspec.json.decode(line, type=Header)
        return cls(from_bytes(model), header.identity, header.topic_ids, dict(header.offsets), header.join)

    def adopt(self, identity: dict[str, Any], template: Model) -> None:
        """Take this run's settings, if what was learnt stays valid under them."""
        changes = [
            f"--{name.replace('_', '-')} is {quote(self.identity.get(name))} in one and {quote(value)} in the other"
            for name, value in identity.items()
            if self.identity.get(name) != value
        ]
        try:
            saved, self.model = self.model, self.model._with_settings_of(template)
            self.reconfigured = bool(saved._differences(template))
        except ValueError as error:
            changes.append(str(error))
        if changes:
            raise UsageError(f"the saved state and this run differ: {'; '.join(changes)}")


def merged(models: Iterable[Model], template: Model) -> Model:
    """The shards' models as one, with the template's settings.

    Workers cannot see each other's newest classes, so together they can pass `max_classes` or use both
    1 and "1". That must not make the whole unreadable: the limit gives way, and such twins are one class.
    """
    states = [model._state() for model in models]
    twins: dict[str, Any] = {}
    for state in states:
        state.labels = Keys(twins.setdefault(label_text(label), label) for label in state.labels.items)
    whole = template._empty(max_classes=max(template._core.classes.limit, len(twins)))
    for state in states:
        whole._core.merge(state)
    return whole
