"""What a checkpoint holds of the late-label join. The waiting records themselves stay in their topics."""

import math
from typing import Any

import msgspec

from ..records import Offsets, Partition

OffsetPairs = list[tuple[Partition, int]]


def milliseconds(wait: float) -> int:
    return int(min(wait * 1000 + 1e-6, 1 << 60))


def _first_alive(watermark: float, span: float) -> int:
    """By format 1's own arithmetic, so that no record on the edge expires twice."""
    guess = math.ceil(max(watermark - span, 0) * 1000)
    return max(next(time for time in range(guess - 2, guess + 3) if not time / 1000 + span < watermark), 0)


class Rules(msgspec.Struct):
    """The options that decide what a label teaches, and that a restart may change."""

    wait: float = 0.0
    skip: list[tuple[int, int]] = []  # milliseconds, the end excluded
    classes: list[str] | None = None
    renames: dict[str, Any] = {}  # only with `classes`, whose labels they admit


class Era(msgspec.Struct):
    """Records below these offsets were taken under other rules, and are read again under the same."""

    until: OffsetPairs
    rules: Rules


class Clamp(msgspec.Struct, array_like=True):
    """From offset `first` to `last`, a time in the future counted as `now`."""

    partition: Partition
    first: int
    last: int
    now: float
    open: bool = True  # whether later offsets may still join it


class JoinMark(msgspec.Struct):
    watermark: float | None = None  # format 1 has this in place of `oldest`
    reread: OffsetPairs = []  # where a rebuilding begins
    closed: OffsetPairs = []  # records that were refused, which reading them again would not tell
    oldest: tuple[int, int] | None = None  # events and labels from before these timestamps are gone
    newest: int = 0  # the waits that end before this timestamp may not all have been ended yet
    rules: Rules | None = None
    eras: list[Era] = []
    clamps: list[Clamp] = []
    rungs: list[tuple[Partition, list[tuple[int, int]]]] = []  # see `Ladder`
    waiting: tuple[int, int] | None = None  # events and labels; None if they have to be counted
    last_tombstone: int = -1
    version: bytes | None = None  # of the store on disk; None if that has to be rebuilt

    def oldest_held(self) -> tuple[int, int]:
        if self.oldest is not None or self.watermark is None or self.rules is None:
            return self.oldest or (0, 0)
        wait = (self.eras[0].rules if self.eras else self.rules).wait
        return _first_alive(self.watermark, wait), _first_alive(self.watermark, 2 * wait)

    def adopt(self, rules: Rules, applied: Offsets) -> bool:
        """Take this run's rules for the records to come. Returns whether they are new."""
        if self.rules == rules:
            return False
        if self.rules is not None:
            self.eras.append(Era(sorted(applied.items()), self.rules))
        self.rules = rules
        return True

    def restart_topic(self, topic: str) -> None:
        """Its offsets mean nothing any more."""
        self.reread = [pair for pair in self.reread if pair[0].topic != topic]
        self.closed = [pair for pair in self.closed if pair[0].topic != topic]
        self.clamps = [clamp for clamp in self.clamps if clamp.partition.topic != topic]
        for era in self.eras:
            era.until = [pair for pair in era.until if pair[0].topic != topic]
        self.lose_records()

    def lose_records(self) -> None:
        self.version = self.waiting = None

    def prune(self, reread: Offsets) -> None:
        """Forget what concerns only records that are never read again."""
        self.reread = sorted(reread.items())
        self.closed = [(p, offset) for p, offset in self.closed if offset >= reread.get(p, 0)]
        self.clamps = [clamp for clamp in self.clamps if clamp.last >= reread.get(clamp.partition, 0)]
        self.eras = [era for era in self.eras if any(reread.get(p, 0) < offset for p, offset in era.until)]
