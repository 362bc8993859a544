"""What a checkpoint holds of the waiting records and of time. The records themselves are in their store."""

from typing import Any

import msgspec

from ..records import Offsets, Partition
from .erasures import ErasureMark
from .stray_times import TimeMark
from .waiting.log import NEVER

OffsetPairs = list[tuple[Partition, int]]


def milliseconds(wait: float) -> int:
    return int(min(wait * 1000 + 1e-6, 1 << 60))


class LabelSettings(msgspec.Struct):
    """The options that decide what a label teaches, and that a restart may change."""

    wait: float = 0.0
    skip: list[tuple[int, int]] = []  # milliseconds, the end excluded
    classes: list[str] | None = None
    renames: dict[str, Any] = {}  # only with `classes` or `dropped`, as they decide which labels those admit
    dropped: list[str] = []


class Era(msgspec.Struct):
    """Records below these offsets were taken under other settings, and are read again under the same."""

    until: OffsetPairs
    settings: LabelSettings


class JoinMark(msgspec.Struct):
    version: bytes | None = None  # of the store; None if that has to be rebuilt from the topics
    folder: str | None = None  # of the store, if that is a single process's and not in its state directory
    oldest: tuple[int, int] = (-NEVER, -NEVER)  # events and labels from before these timestamps are gone
    newest: int = 0  # how far record time has come; the waits that end before it may not all have been ended yet
    waiting: tuple[int, int] | None = None  # events and labels; None if they have to be counted
    closed: OffsetPairs = []  # records that the model refused, which reading them again would not tell
    last_label: Any = None  # which the repeat baseline goes on from
    recent_labels: float = 0.0  # of events that were read: a count that fades
    recent_late: float = 0.0  # those of them that came too late
    last_tombstone: int = -1
    shares_keys: bool = False  # a label applies to all events under its key, as in states from before format 3
    settings: LabelSettings | None = None
    eras: list[Era] = []
    timestamps: TimeMark = msgspec.field(default_factory=TimeMark)
    moments: TimeMark = msgspec.field(default_factory=TimeMark)
    reread: OffsetPairs = []  # where a rebuilding begins
    runs: list[tuple[Partition, list[tuple[int, int]]]] = []  # of held records: see `HeldOffsets`
    erasures: ErasureMark = msgspec.field(default_factory=ErasureMark)

    def adopt(self, settings: LabelSettings, applied: Offsets) -> bool:
        """Take this run's settings for the records to come. Returns whether they are new."""
        if self.settings == settings:
            return False
        if self.settings is not None:
            self.eras.append(Era(sorted(applied.items()), self.settings))
            if settings.wait != self.settings.wait:
                self.recent_labels = self.recent_late = 0.0
        self.settings = settings
        return True

    def restart_topic(self, topic: str) -> None:
        """Its offsets mean nothing any more."""
        self.erasures.restart_topic(topic)
        self.reread = [pair for pair in self.reread if pair[0].topic != topic]
        self.runs = [pair for pair in self.runs if pair[0].topic != topic]
        self.closed = [pair for pair in self.closed if pair[0].topic != topic]
        for times in (self.timestamps, self.moments):
            times.strays = [stray for stray in times.strays if stray.partition.topic != topic]
        for era in self.eras:
            era.until = [pair for pair in era.until if pair[0].topic != topic]

    def prune(self, reread: Offsets) -> None:
        """Forget what concerns only records that are never read again."""
        self.reread = sorted(reread.items())
        self.closed = [(p, offset) for p, offset in self.closed if offset >= reread.get(p, 0)]
        for times in (self.timestamps, self.moments):
            times.strays = [stray for stray in times.strays if stray.last >= reread.get(stray.partition, 0)]
        self.eras = [era for era in self.eras if any(reread.get(p, 0) < offset for p, offset in era.until)]
