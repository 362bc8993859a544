"""Terms whose logarithms are still to be taken, since one loop takes many of those far sooner."""

import cython

from ..arrays import floats, ints

if not cython.compiled:
    from ..wide import add_logs, onward


class Drafts:
    """One kind of term for some of a sample's observations. A class's score is `scores` + log(`factors`)."""

    def __init__(self) -> None:
        self.size = self.width = 0
        self.places, self.scores, self.factors = ints(1), floats(1), floats(1)

    def start(self, most: int, width: int) -> int:
        """Make room for this many terms of this many classes."""
        if most > len(self.places) or most * width > len(self.scores):
            places, scores, factors = ints(2 * most), floats(2 * most * width + 1), floats(2 * most * width + 1)
            self.places, self.scores, self.factors = places, scores, factors
        self.size, self.width = 0, width
        return 0

    def add(self, place: int) -> int:
        """A term for the observation at this place. Returns where the caller is to write its classes."""
        self.places[self.size] = place
        self.size += 1
        return (self.size - 1) * self.width

    def finish(self) -> None:
        """Complete the scores."""
        add_logs(onward(self.scores, 0), onward(self.factors, 0), self.size * self.width)
