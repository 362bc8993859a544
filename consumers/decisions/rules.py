"""When to act. A rule moves by counts of events alone, so clocks and batches cannot change a decision."""

import bisect
import math
from typing import Any

import numpy as np

from .score import BINS, EDGES, from_the_top

# The score of an event that gave no evidence, which is below every threshold.
NO_EVIDENCE = -1.0


class Rule:
    """Acts from a fixed score up. While `threshold` is None it acts on nothing."""

    name = "threshold"
    _MOST_CAUTION = 0.99  # above it, a threshold mostly serves to rank an overconfident model's scores

    def __init__(self, value: float) -> None:
        self.value = value
        self.threshold: float | None = value

    def allows_for(self, unseen: float) -> bool:
        """Whether it may act, given this chance that an event is of a class that the model has not seen.

        No answer to such an event is right, however sure the model is.
        """
        return 1 - unseen > min(self.value, self._MOST_CAUTION)

    def would_act(self, score: float) -> bool:
        """For an event that is no part of the stream. It changes nothing."""
        threshold = self.threshold
        return threshold is not None and score >= threshold

    def act(self, score: float) -> bool:
        return self.would_act(score)

    def learn(self, score: float, is_right: bool) -> None:
        pass

    def state(self) -> Any:
        return None

    def restore(self, state: Any) -> None:
        pass


class Budget(Rule):
    """Acts on the top share of a window of scores, and makes up for having acted too much or too little."""

    name = "budget"
    _ACTS_IN_WINDOW = 50
    _WINDOW_LIMITS = 1000, 50_000
    _REFRESHES_IN_WINDOW = 40
    _URGENCY = 6

    def __init__(self, value: float) -> None:
        super().__init__(value)
        low, high = self._WINDOW_LIMITS
        self.threshold = None
        self._window = round(min(max(self._ACTS_IN_WINDOW / value, low), high))
        self._scores = np.zeros(0)
        self._fresh: list[float] = []
        self._overspent = 0.0  # acts beyond the budget
        # Many events can have the threshold's very score. This share of them is acted on, evenly spread.
        self._tie_share = self._tie_credit = 0.0

    def allows_for(self, unseen: float) -> bool:
        return True  # that chance is the same for all events, so it changes no rank

    def would_act(self, score: float) -> bool:
        return self._tie_share >= 0.5 if score == self.threshold else super().would_act(score)

    def act(self, score: float) -> bool:
        acts = False
        if self.threshold is not None:
            acts = score > self.threshold or (self.value == 1 and score != NO_EVIDENCE)
            if score == self.threshold and not acts:
                self._tie_credit += self._tie_share
                acts = self._tie_credit >= 1
                self._tie_credit -= acts
            self._overspent += acts - self.value
        self._fresh.append(score)
        if len(self._fresh) * self._REFRESHES_IN_WINDOW >= len(self._scores):
            self._scores = np.concatenate([self._scores, self._fresh])[-self._window :]
            self._fresh = []
            self._place_threshold()
        return acts

    def _place_threshold(self) -> None:
        scores, allowance = self._scores, self.value * len(self._scores)
        if len(scores) < min(1 / self.value, self._window):
            return
        # What is owed is made up over a part of a window. Its limit keeps an old lull from causing a burst.
        self._overspent = min(max(self._overspent, -2 * allowance), 2 * allowance)
        wanted = min(max(allowance - self._URGENCY * self._overspent, 0), len(scores))
        place = len(scores) - max(math.ceil(wanted), 1)
        threshold = max(float(np.partition(scores, place)[place]), 0.0)
        self._tie_share = float((wanted - np.sum(scores > threshold)) / max(np.sum(scores == threshold), 1))
        self.threshold = threshold

    def state(self) -> Any:
        figures = [self.value, self.threshold, self._overspent, self._tie_share, self._tie_credit]
        return [self._scores.astype("<f8").tobytes(), self._fresh, *figures]

    def restore(self, state: Any) -> None:
        scores, self._fresh, value, *figures = state
        self._scores = np.frombuffer(scores, "<f8")[-self._window :]
        if value == self.value:
            self.threshold, self._overspent, self._tie_share, self._tie_credit = figures
        else:
            self._place_threshold()


class TargetPrecision(Rule):
    """Acts from the lowest score above which recent labels were right often enough, with a margin for chance.

    Its counts fade with the events that bear on it, those right or acted on, so a rare class is remembered longer.
    """

    name = "target_precision"
    _HALF_LIFE = 500
    _REFRESH_EVERY = 25
    _LEAST_EVIDENCE = 20
    _STANDARD_ERRORS = 0.5

    def __init__(self, value: float) -> None:
        super().__init__(value)
        self.threshold = None
        self._edges = EDGES.tolist()
        self._counts = np.zeros((2, BINS))  # wrong and right
        self._bearing = 0

    def learn(self, score: float, is_right: bool) -> None:
        self._counts[int(is_right), bisect.bisect_right(self._edges, score) - 1] += 1
        self._bearing += is_right or self.would_act(score)
        if self._bearing >= self._REFRESH_EVERY:
            self._counts *= 0.5 ** (self._bearing / self._HALF_LIFE)
            self._counts[self._counts < 1e-3] = 0
            self._bearing = 0
            self._place_threshold()

    def _place_threshold(self) -> None:
        wrong, right = from_the_top(self._counts)
        total, target = wrong + right, self.value
        # One more error is assumed, so that a short lucky run shows nothing.
        needed = target * (total + 1) + self._STANDARD_ERRORS * np.sqrt(total * target * (1 - target))
        shown = np.flatnonzero((right >= needed) & (total >= self._LEAST_EVIDENCE) & (self._counts[1] > 0))
        self.threshold = self._edges[shown[0]] if len(shown) else None

    def state(self) -> Any:
        return [self._counts.astype("<f8").tobytes(), self._bearing, self.value, self.threshold]

    def restore(self, state: Any) -> None:
        counts, self._bearing, value, self.threshold = state
        self._counts = np.frombuffer(counts, "<f8").reshape(2, BINS).copy()
        if value != self.value:
            self._place_threshold()
