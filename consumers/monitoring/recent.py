"""The latest scored events, what was usual before them, and whether the two lie far apart."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from streamnb._hosting import quote

from .gathering import matches_by_code
from .ranking import ratio
from .rows import OTHER_PRIVATE, PRIVATE, ROW, ClassCodes, Rows, joined
from .tally import Tally

RECENT_EVENTS = 1000
RECENT_OF_CLASS = 100  # each class has its own window, or a rare one would hardly show
_USUAL_WINDOWS = 20
_YOUNG_WINDOWS = 3
_STANDARD_ERRORS = 5


class Trail(Struct):
    """The last so many answers to a yes-or-no question, and the usual share of yes before them."""

    length: int
    latest: bytes = b""
    earlier: float = 0.0
    earlier_yes: float = 0.0

    def extend(self, answers: bytes) -> None:
        both = self.latest + answers
        gone, self.latest = both[: -self.length], both[-self.length :]
        self.earlier += len(gone)
        self.earlier_yes += gone.count(1)
        if (excess := self.earlier / (_USUAL_WINDOWS * self.length)) > 1:
            self.earlier, self.earlier_yes = self.earlier / excess, self.earlier_yes / excess

    @property
    def share(self) -> float | None:
        return ratio(self.latest.count(1), len(self.latest))

    @property
    def usual(self) -> float:
        return self.earlier_yes / self.earlier

    def has_collapsed(self) -> bool:
        """Whether the share is below half of the usual one, by more than chance."""
        if self.earlier < self.length / 2:
            return False
        yes, usual = self.latest.count(1), self.usual
        pooled = (self.earlier_yes + yes) / (self.earlier + self.length)
        error = math.sqrt(max(pooled * (1 - pooled), 0) * (1 / self.earlier + 1 / self.length))
        return yes / self.length < min(usual / 2, usual - _STANDARD_ERRORS * error)


class Recent:
    def __init__(self, codes: ClassCodes) -> None:
        self._codes = codes
        self._rows = np.zeros(0, ROW)
        self._fresh: list[Rows] = []
        self.scored = 0
        self.repeats, self.acts, self.unfamiliar = (Trail(RECENT_EVENTS) for _ in range(3))
        self._recalls: dict[str, Trail] = {}
        self._precisions: dict[str, Trail] = {}
        self._usual_losses: list[float] = []  # of earlier windows

    def add(self, rows: Rows) -> None:
        self._fresh.append(rows)
        self.scored += len(rows)

    def rows(self) -> Rows:
        if self._fresh:
            fresh, self._fresh = joined(self._fresh), []
            self._rows = joined([self._rows, fresh])[-RECENT_EVENTS:]
            self._extend(self._recalls, fresh["truth"], fresh["predicted"])
            self._extend(self._precisions, *self._predictions_in(fresh))
        return self._rows

    def _predictions_in(self, rows: Rows) -> tuple[Any, Any]:
        """And what would have been right. Another private class is a prediction of a private class too."""
        predicted, truth = rows["predicted"], rows["truth"]
        if PRIVATE not in self._recalls:
            return predicted, truth
        is_other = predicted == self._codes.code_of(OTHER_PRIVATE)
        return np.where(is_other, self._codes.code_of(PRIVATE), predicted), np.where(is_other, -1, truth)

    def _extend(self, trails: dict[str, Trail], codes: Any, others: Any) -> None:
        for code, matches in sorted(matches_by_code(codes, others).items()):
            name = self._codes.names[code]
            if name not in trails:
                trails[name] = Trail(RECENT_OF_CLASS)
            trails[name].extend(bytes(matches))

    def close_window(self) -> None:
        """Call after each `RECENT_EVENTS` events."""
        self._usual_losses = [*self._usual_losses, float(self.rows()["loss"].mean())][-_USUAL_WINDOWS:]

    def basics(self) -> dict[str, Any]:
        """What the tally's would be, at a small part of the cost."""
        rows = self.rows()
        majority = ratio(int(np.bincount(rows["truth"]).max(initial=0)), len(rows))
        return {
            "scored": len(rows),
            "accuracy": ratio(int(np.sum(rows["truth"] == rows["predicted"])), len(rows)),
            "majority_baseline": None if PRIVATE in self._recalls else majority,
            "repeat_baseline": self.repeats.share,
            "log_loss": ratio(float(rows["loss"].sum()), len(rows)),
        }

    def tally(self) -> Tally:
        tally, repeats, acts = Tally(), self.repeats.latest, self.acts.latest
        tally.add_rows(self.rows(), self._codes.names)
        tally.count(repeats=len(repeats), repeats_right=repeats.count(1), decisions=len(acts), acts=acts.count(1))
        tally.count(judged=len(self.unfamiliar.latest), unfamiliar=self.unfamiliar.latest.count(1))
        return tally

    def classes(self) -> dict[str, dict[str, Any]]:
        """Recall over each class's last events, and precision over the last predictions of it."""
        self.rows()
        return {
            name: {
                "precision": self._precisions[name].share if name in self._precisions else None,
                "recall": trail.share,
                "events": len(trail.latest),
                "predictions": len(self._precisions[name].latest) if name in self._precisions else 0,
            }
            for name, trail in self._recalls.items()
        }

    def class_names(self) -> set[str]:
        self.rows()
        return set(self._recalls)

    def declines(self) -> Iterator[tuple[str, str]]:
        """A key and a warning for each measure that is far worse than usual."""
        rows, advice = self.rows(), "look for changed data, extreme values or wrong labels"
        if len(self._usual_losses) >= 2 and len(rows) == RECENT_EVENTS:
            # The median, so that neither a warm-up nor a short spell of bad labels shifts it.
            earlier, loss = sorted(self._usual_losses), rows["loss"]
            usual, now = earlier[len(earlier) // 2], float(loss.mean())
            if now > 1.4 * usual + 0.05 and now - usual > _STANDARD_ERRORS * loss.std() / math.sqrt(len(loss)):
                span = f"over the last {len(rows):,} labelled events"
                yield "log_loss", f"log loss has risen to {now:.3g} {span}, from a usual {usual:.3g}: {advice}"
        if fallen := [(name, trail) for name, trail in self._recalls.items() if self._has_fallen(name, trail)]:
            name, trail = min(fallen, key=lambda entry: entry[1].latest.count(1))
            others = f", and that of {len(fallen) - 1} more classes" if fallen[1:] else ""
            yield (
                "recall",
                f"the recall of {quote(name)} has fallen to {trail.share:.0%} over its last {trail.length} events, "
                f"from a usual {trail.usual:.0%}{others}: {advice}",
            )

    def _has_fallen(self, name: str, recall: Trail) -> bool:
        """A common class's last hundred are a short moment, so the whole window must bear them out."""
        if not recall.has_collapsed():
            return False
        # A model that warms up answers its first classes for everything. To give that up is no decline.
        predicted = self._precisions[name].earlier if name in self._precisions else 0
        if recall.earlier < min(predicted / 2, _YOUNG_WINDOWS * recall.length):
            return False
        own = self._rows[self._rows["truth"] == self._codes.code_of(name)]
        return len(own) <= recall.length or bool(np.mean(own["truth"] == own["predicted"]) < recall.usual / 2)

    def state(self) -> Any:
        rows = self.rows().tobytes()
        by_class = [{name: astuple(t) for name, t in own.items()} for own in (self._recalls, self._precisions)]
        trails = [astuple(self.repeats), astuple(self.acts), astuple(self.unfamiliar)]
        return [self._codes.names, rows, self.scored, self._usual_losses, trails, by_class]

    def restore(self, state: Any, renamed: Callable[[str], str], same_scores: bool) -> None:
        """Without `same_scores`, another class was scored then, and the window starts empty."""
        names, data, self.scored, self._usual_losses, trails, by_class = state
        self._rows = np.frombuffer(data if same_scores else b"", ROW).copy()
        codes = np.array([self._codes.code_of(renamed(name)) for name in names], "i4")
        for column in ("truth", "predicted"):
            self._rows[column] = codes[self._rows[column]]
        # An earlier release saved two.
        self.repeats, self.acts, self.unfamiliar = (Trail(*trail) for trail in [*trails, [RECENT_EVENTS]][:3])
        self._recalls, self._precisions = (
            {
                renamed(name): Trail(*trail)
                for name, trail in saved.items()
                if renamed(name) not in saved.keys() - {name}
            }
            for saved in by_class
        )
