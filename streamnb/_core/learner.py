"""What all models share: the locked entry points, and the way from scores to answers."""

from collections.abc import Iterable
from typing import Any

from .._errors import InvalidSample, quote
from .arrays import Array, Floats
from .classes import Classes
from .lock import Lock
from .reading.values import as_number

# prior[slot], evidence[field][slot] and tokens[field][token][slot]
Terms = tuple[Array, dict[Any, Array], dict[Any, dict[Any, Array]]]


def weight_of(w: Any) -> float:
    weight = w if type(w) is float else as_number(w, "the weight")
    if not 0 <= weight <= 1e100:
        raise InvalidSample(f"the weight must be a number from 0 to 1e100, not {quote(w)}")
    return weight


class Learner:
    """Learning is two steps, so that a refused sample changes nothing: `check` may raise, `apply` may not."""

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.lock = Lock()

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        raise NotImplementedError

    def apply(self, y: Any) -> None:
        """Learn the sample that was last checked."""
        raise NotImplementedError

    def score(self, x: Any) -> None:
        """Put the joint log-likelihoods in `classes.scores`."""
        raise NotImplementedError

    def terms(self, x: Any) -> Terms:
        """The parts that `score` adds up."""
        raise NotImplementedError

    def unlearn(self, x: Any, y: Any, w: Any, t: Any) -> None:
        raise NotImplementedError

    def state(self) -> Any:
        raise NotImplementedError

    def restore(self, state: Any) -> None:
        """Fill a new model from a state that may be damaged."""
        raise NotImplementedError

    def merge(self, state: Any) -> None:
        raise NotImplementedError

    def memory(self) -> int:
        raise NotImplementedError

    def main_engine(self) -> Any:
        """The engine whose fields describe this model."""
        return self

    def warn(self) -> None:
        """Called after learning, so that a warning turned into an error finds the model whole."""

    def learn(self, x: Any, y: Any, w: Any, t: Any) -> None:
        self.lock.acquire()
        try:
            self.check(x, y, w, t)
            self.apply(y)
        finally:
            self.lock.release()
        self.warn()

    def predict(self, x: Any) -> Any:
        self.lock.acquire()
        try:
            self.score(x)
            return self.classes.label(self.classes.choose())
        finally:
            self.lock.release()

    def scores(self, x: Any, as_probabilities: bool) -> dict[Any, float]:
        self.lock.acquire()
        try:
            self.score(x)
            if as_probabilities:
                self.classes.normalise()
            return self.classes.scores_by(self.classes.labels)
        finally:
            self.lock.release()

    def answer(self, x: Any) -> tuple[Any, dict[str, float]]:
        """The prediction, and the probabilities under the labels' texts, ready for JSON."""
        self.lock.acquire()
        try:
            self.score(x)
            return self.classes.label(self.classes.normalise()), self.classes.scores_by(self.classes.names)
        finally:
            self.lock.release()

    def check_rows(self, rows: Iterable[Any], labels: list[Any], weights: Floats, times: list[Any]) -> None:
        for i, x in enumerate(rows):
            try:
                self.check(x, labels[i], weights[i], times[i])
            except InvalidSample as error:
                raise InvalidSample(f"row {i}: {error}") from None

    def learn_rows(self, rows: Iterable[Any], labels: list[Any], weights: Floats, times: list[Any]) -> None:
        for i, x in enumerate(rows):
            self.check(x, labels[i], weights[i], times[i])
            self.apply(labels[i])

    def score_rows(self, rows: Iterable[Any], scores: Floats) -> None:
        for i, x in enumerate(rows):
            try:
                self.score(x)
            except InvalidSample as error:
                raise InvalidSample(f"row {i}: {error}") from None
            for c in range(self.classes.size):
                scores[i, c] = self.classes.scores[c]
