"""Sums over scored events, of bounded size, and the measures that follow from them."""

import collections
from collections.abc import Callable
from typing import Any

import numpy as np

from ..decisions.score import BINS, EDGES, bins_of
from .ranking import coverage, ranking, ratio
from .rows import OTHER_PRIVATE, PRIVATE, Rows

_MAX_CONFUSIONS = 20_000
_OPPOSITE_BINS = bins_of(1 - (EDGES + np.append(EDGES[1:], 1)) / 2)
_CONFIDENCE_EDGES = np.arange(1, 10) / 10


class Tally:
    """Tallies add up. All is exact but the scores, which are counted in some 2,300 bins, and rare confusions."""

    def __init__(self) -> None:
        self.actual: collections.Counter[str] = collections.Counter()
        self.predicted: collections.Counter[str] = collections.Counter()
        self.right: collections.Counter[str] = collections.Counter()
        self.confused: collections.Counter[tuple[str, str]] = collections.Counter()  # (true, predicted)
        self.sums: dict[str, float] = collections.defaultdict(int)
        self.overconfidence = np.zeros(10)  # by tenth of confidence: its sum, less the events that were right
        self.by_score = np.zeros((2, BINS), "i8")  # misses and hits
        self.by_prediction: dict[str, Any] = {}  # the same for each predicted class, while there are two

    def add_rows(self, rows: Rows, names: list[str]) -> None:
        pairs, counts = np.unique(rows["truth"].astype("i8") << 32 | rows["predicted"], return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            truth, predicted = names[pair >> 32], names[pair & 0xFFFFFFFF]
            self.actual[truth] += count
            self.predicted[predicted] += count
            if truth == predicted:
                self.right[truth] += count
            else:
                self.confused[truth, predicted] += count
        self._forget_rare_confusions()
        confidence, is_hit, acted = rows["confidence"], rows["is_hit"], rows["acted"]
        excess = confidence - (rows["truth"] == rows["predicted"])
        self.overconfidence += np.bincount(np.searchsorted(_CONFIDENCE_EDGES, confidence, "right"), excess, 10)
        cells = bins_of(rows["score"]) + BINS * is_hit
        self.by_score += _counted(cells)
        for code in set((pairs & 0xFFFFFFFF).tolist()) if len(self.predicted) <= 2 else ():
            self._add_by_prediction(names[code], _counted(cells[rows["predicted"] == code]))
        self.count(loss=float(rows["loss"].sum()), acted=int(acted.sum()), acted_hits=int((acted & is_hit).sum()))

    def _add_by_prediction(self, name: str, counts: Any) -> None:
        if len(self.predicted) <= 2:
            self.by_prediction[name] = self.by_prediction.get(name, 0) + counts

    def count(self, **amounts: float) -> None:
        for name, amount in amounts.items():
            self.sums[name] += amount

    def add(self, other: "Tally") -> None:
        for mine, theirs in zip(self._by_class(), other._by_class(), strict=True):
            mine.update(theirs)
        self.confused.update(other.confused)
        self._forget_rare_confusions()
        self.count(**other.sums)
        self.overconfidence += other.overconfidence
        self.by_score += other.by_score
        for name, counts in other.by_prediction.items():
            self._add_by_prediction(name, counts)

    def _by_class(self) -> list[collections.Counter[str]]:
        return [self.actual, self.predicted, self.right]

    def _forget_rare_confusions(self) -> None:
        if len(self.confused) > _MAX_CONFUSIONS:
            self.confused = collections.Counter(dict(self.confused.most_common(_MAX_CONFUSIONS // 2)))

    def forget_scores(self) -> None:
        """Scores of another class than today's say nothing of this one."""
        self.by_score[:] = 0
        self.by_prediction = {}
        for name in ("acted", "acted_hits", "decisions", "acts"):
            self.sums.pop(name, None)

    def basics(self) -> dict[str, Any]:
        total = self.actual.total()
        return {
            "scored": total,
            "accuracy": ratio(self.right.total(), total),
            "majority_baseline": None
            if PRIVATE in self.actual
            else ratio(max(self.actual.values(), default=0), total),
            "repeat_baseline": ratio(self.sums["repeats_right"], self.sums["repeats"]),
            "log_loss": ratio(self.sums["loss"], total),
        }

    def measures(self, has_positive: bool, has_rule: bool) -> dict[str, Any]:
        f1 = [2 * self.right[name] / count for name, count in (self.actual + self.predicted).items()]
        found = self.basics() | {
            "macro_f1": None if PRIVATE in self.actual else ratio(sum(f1), len(f1)),
            "calibration_error": ratio(float(np.abs(self.overconfidence).sum()), self.actual.total()),
            "coverage": coverage(self.by_score),
        }
        if has_positive:
            found |= ranking(self.by_score)
        if has_rule:
            sums = self.sums
            found["acted"] = {
                "share": ratio(sums["acts"], sums["decisions"]),
                "precision": ratio(sums["acted_hits"], sums["acted"]),
            } | ({"recall": ratio(sums["acted_hits"], int(self.by_score[1].sum()))} if has_positive else {})
        return found

    def scores_of_one_of_two(self, name: str) -> Any:
        """`by_score` as if this class had been the positive one; None unless there are just two classes."""
        if len(self.actual.keys() | self.predicted.keys() | {name}) > 2:
            return None
        by_score = np.zeros((2, BINS), "i8")
        for predicted, (wrong, right) in self.by_prediction.items():
            if predicted == name:
                by_score += [wrong, right]
            else:
                by_score += [np.bincount(_OPPOSITE_BINS, counts, BINS).astype("i8") for counts in (right, wrong)]
        return by_score

    def of_class(self, name: str) -> dict[str, Any]:
        predicted = self.predicted[name] + (self.predicted[OTHER_PRIVATE] if name == PRIVATE else 0)
        return {
            "precision": ratio(self.right[name], predicted),
            "recall": ratio(self.right[name], self.actual[name]),
            "events": self.actual[name],
        }

    def classes(self) -> dict[str, dict[str, Any]]:
        return {name: self.of_class(name) for name, _ in self._commonest()}

    def matrix(self, most: int) -> dict[str, Any]:
        """Among the commonest classes: `counts[true][predicted]`."""
        names = [name for name, _ in self._commonest()[:most]]
        counts = [[self.right[a] if a == b else self.confused[a, b] for b in names] for a in names]
        return {"classes": names, "counts": counts}

    def worst_confusions(self, most: int) -> list[dict[str, Any]]:
        return [
            {"label": truth, "prediction": predicted, "events": count, "share": count / self.actual[truth]}
            for (truth, predicted), count in self.confused.most_common(most)
        ]

    def taken_for(self, most: int) -> dict[str, dict[str, int]]:
        """For each class, the others that it was most often mistaken for."""
        found: dict[str, dict[str, int]] = {}
        for (truth, predicted), count in self.confused.most_common():
            if len(found.setdefault(truth, {})) < most:
                found[truth][predicted] = count
        return found

    def _commonest(self) -> list[tuple[str, int]]:
        return sorted(self.actual.items(), key=lambda entry: (-entry[1], entry[0]))

    def state(self) -> Any:
        confused = [[*pair, count] for pair, count in self.confused.items()]
        by_prediction = {name: counts.astype("<i8").tobytes() for name, counts in self.by_prediction.items()}
        arrays = [self.overconfidence.tolist(), self.by_score.astype("<i8").tobytes(), by_prediction]
        return [list(map(dict, self._by_class())), confused, dict(self.sums), *arrays]

    @classmethod
    def from_state(cls, state: Any, renamed: Callable[[str], str]) -> "Tally":
        tally = cls()
        by_class, confused, sums, overconfidence, by_score, by_prediction = state
        for counter, saved in zip(tally._by_class(), by_class, strict=True):
            for name, count in saved.items():
                counter[renamed(name)] += count
        for truth, predicted, count in confused:
            if renamed(truth) == renamed(predicted):
                tally.right[renamed(truth)] += count
            else:
                tally.confused[renamed(truth), renamed(predicted)] += count
        tally.count(**sums)
        tally.overconfidence += overconfidence
        tally.by_score += np.frombuffer(by_score, "<i8").reshape(2, BINS)
        for name, data in by_prediction.items():
            tally._add_by_prediction(renamed(name), np.frombuffer(data, "<i8").reshape(2, BINS))
        return tally


def _counted(cells: Any) -> Any:
    return np.bincount(cells, minlength=2 * BINS).reshape(2, BINS)
