"""Test-then-train scores, over the whole run and over the latest events."""

import collections
import math
import operator
from collections.abc import Sequence
from typing import Any

from streamnb._hosting import Guess, label_text

RECENT_EVENTS = 1000
_SMALLEST_PROBABILITY = 1e-15


class Scoreboard:
    """An event that came before any learning has no prediction, and is not scored."""

    def __init__(self) -> None:
        self._pairs: collections.Counter[tuple[Any, Any]] = collections.Counter()  # (true, predicted)
        self._loss = 0.0
        self._repeats = 0
        self._last_label: Any = None
        self._texts = _Texts()
        self._recent: collections.deque[tuple[Any, Any, float, bool]] = collections.deque(maxlen=RECENT_EVENTS)

    def add(self, scored: Sequence[tuple[Any, Guess]]) -> None:
        if scored and scored[0][1][0] is None:
            self._last_label = scored[0][0]
        scored = [pair for pair in scored if pair[1][0] is not None]
        if not scored:
            return
        texts = self._texts
        labels = [pair[0] for pair in scored]
        predictions = [pair[1][0] for pair in scored]
        chances = [guess[1].get(texts[label], 0.0) for label, guess in scored]
        losses = [-math.log(p if p > _SMALLEST_PROBABILITY else _SMALLEST_PROBABILITY) for p in chances]
        repeats = list(map(operator.eq, labels, [self._last_label, *labels]))
        self._pairs.update(zip(labels, predictions, strict=True))
        self._loss += sum(losses)
        self._repeats += sum(repeats)
        self._last_label = labels[-1]
        columns = (column[-RECENT_EVENTS:] for column in (labels, predictions, losses, repeats))
        self._recent.extend(zip(*columns, strict=True))

    def overall(self) -> dict[str, Any]:
        return _scores(self._pairs, self._loss, self._repeats)

    def recent(self) -> dict[str, Any]:
        pairs = collections.Counter(row[:2] for row in self._recent)
        return _scores(pairs, sum(row[2] for row in self._recent), sum(row[3] for row in self._recent))

    def by_class(self) -> dict[str, dict[str, Any]]:
        actual, predicted = _margin(self._pairs, 0), _margin(self._pairs, 1)
        return {
            self._texts[c]: {
                "precision": _ratio(self._pairs[c, c], predicted[c]),
                "recall": _ratio(self._pairs[c, c], actual[c]),
                "events": actual[c],
            }
            for c, _ in actual.most_common()
        }

    def confusion(self, most: int) -> dict[str, Any]:
        """Among the commonest classes: `counts[true][predicted]`."""
        classes = [c for c, _ in _margin(self._pairs, 0).most_common(most)]
        counts = [[self._pairs[true, predicted] for predicted in classes] for true in classes]
        return {"classes": [self._texts[c] for c in classes], "counts": counts}


class _Texts(dict[Any, str]):
    def __missing__(self, label: Any) -> str:
        self[label] = label_text(label)
        return self[label]


def _margin(pairs: collections.Counter[tuple[Any, Any]], side: int) -> collections.Counter[Any]:
    totals: collections.Counter[Any] = collections.Counter()
    for pair, count in pairs.items():
        totals[pair[side]] += count
    return totals


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def _scores(pairs: collections.Counter[tuple[Any, Any]], loss: float, repeats: int) -> dict[str, Any]:
    total = pairs.total()
    return {
        "scored": total,
        "accuracy": _ratio(sum(count for (true, predicted), count in pairs.items() if true == predicted), total),
        "majority_baseline": _ratio(max(_margin(pairs, 0).values(), default=0), total),
        "repeat_baseline": _ratio(repeats, total),
        "log_loss": _ratio(loss, total),
    }
