# cython: boundscheck=True, wraparound=True
"""Where a rebuilding must begin in each partition, so that it reads every record that is still held."""

from ..records import Offsets, Partition

_RUNS_PER_WAIT = 64


class HeldOffsets:
    """Each partition's held records as a few runs: the first offset, and the newest timestamp up to the next."""

    def __init__(self, runs: list[tuple[Partition, list[tuple[int, int]]]], wait: int) -> None:
        self._runs = {partition: list(own) for partition, own in runs}
        self._width = wait // _RUNS_PER_WAIT + 1

    def note(self, partition: Partition, offset: int, timestamp: int) -> None:
        runs = self._runs.setdefault(partition, [])
        newest = runs[-1][1] if runs else 0
        if not runs or timestamp // self._width > newest // self._width:
            runs.append((offset, timestamp))
        elif timestamp > newest:
            runs[-1] = runs[-1][0], timestamp

    def first_needed(self, oldest: dict[str, int]) -> Offsets:
        """Takes each topic's oldest timestamp that is still held."""
        for partition, runs in self._runs.items():
            runs[:] = [run for run in runs if run[1] >= oldest[partition.topic]]
        return {partition: runs[0][0] for partition, runs in self._runs.items() if runs}

    def saved(self) -> list[tuple[Partition, list[tuple[int, int]]]]:
        return [(partition, list(runs)) for partition, runs in self._runs.items() if runs]
