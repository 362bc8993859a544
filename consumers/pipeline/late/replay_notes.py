# cython: boundscheck=True, wraparound=True
"""What has to be noted so that the waiting records can be read again, and as they were read at first."""

from ...events.reserved_fields import not_in_future
from ...records import Offsets, Partition
from ...state.join_mark import Clamp

_RUNGS_PER_WAIT = 64
_CLAMP_SECONDS = 60


class Ladder:
    """Each partition's held records as a few runs: the first offset, and the newest timestamp up to the next."""

    def __init__(self, rungs: list[tuple[Partition, list[tuple[int, int]]]], wait: int) -> None:
        self._rungs = {partition: list(own) for partition, own in rungs}
        self._width = wait // _RUNGS_PER_WAIT + 1

    def note(self, partition: Partition, offset: int, timestamp: int) -> None:
        rungs = self._rungs.setdefault(partition, [])
        newest = rungs[-1][1] if rungs else 0
        if not rungs or timestamp // self._width > newest // self._width:
            rungs.append((offset, timestamp))
        elif timestamp > newest:
            rungs[-1] = rungs[-1][0], timestamp

    def first_needed(self, oldest: dict[str, int]) -> Offsets:
        """Takes each topic's oldest timestamp that is still held."""
        for partition, rungs in self._rungs.items():
            rungs[:] = [rung for rung in rungs if rung[1] >= oldest[partition.topic]]
        return {partition: rungs[0][0] for partition, rungs in self._rungs.items() if rungs}

    def saved(self) -> list[tuple[Partition, list[tuple[int, int]]]]:
        return [(partition, list(rungs)) for partition, rungs in self._rungs.items() if rungs]


class Clamps:
    """A time in the future counts as now, and a correction must unlearn at that very moment, however much later."""

    def __init__(self, saved: list[Clamp]) -> None:
        self.keep_only(saved)

    def keep_only(self, saved: list[Clamp]) -> None:
        self.saved = saved
        self._latest = {clamp.partition: clamp for clamp in saved if clamp.open}

    def moment(self, partition: Partition, offset: int, seconds: float, now: float) -> float:
        # One "now" serves for a minute, so that a producer with a wrong clock does not fill the checkpoint.
        clamp = self._latest.get(partition)
        if clamp is None or abs(now - clamp.now) > _CLAMP_SECONDS:
            if clamp is not None:
                self._latest.pop(partition).open = False
            if not_in_future(seconds, now) == seconds:
                return seconds
            clamp = self._latest[partition] = Clamp(partition, offset, offset, now)
            self.saved.append(clamp)
        moment = not_in_future(seconds, clamp.now)
        if moment != seconds:
            clamp.last = offset
        return moment

    def moment_again(self, partition: Partition, offset: int, seconds: float) -> float:
        for clamp in self.saved:
            if clamp.partition == partition and clamp.first <= offset <= clamp.last:
                return not_in_future(seconds, clamp.now)
        return seconds
