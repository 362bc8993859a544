"""What all models share: the locked entry points, and the way from scores to answers."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

from .._errors import InvalidSample, quote, warn_caller
from .arrays import Array, Floats
from .classes import Classes
from .lock import Lock, Work
from .values import as_number

# prior[slot], evidence[field][slot] and tokens[field][token][slot]
Terms = tuple[Array, dict[Any, Array], dict[Any, dict[Any, Array]]]

# Copying this many of a model's items costs less than learning a row, or than a call to `learn_many`.
ITEMS_A_ROW = 20
ITEMS_A_BATCH = 5000

# A host that sets this is told the notices, in place of Python's warnings.
listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def weight_of(w: Any) -> float:
    weight = w if type(w) is float else as_number(w, "the weight")
    if not 0 <= weight <= 1e100:
        raise InvalidSample(f"the weight must be a number from 0 to 1e100, not {quote(w)}")
    return weight


class Learner:
    """A change is made whole or not at all, wherever an exception, a signal handler or a fork may land.

    They can land wherever Python code runs or memory is allocated. So learning has four steps:

    - `check` reads the sample and changes nothing.
    - `reserve` finds or makes a place for every count. It leaves only empty things, which `restore` drops.
    - `apply` adds the counts. It is plain C, which nothing interrupts and which cannot fail.
    - `upkeep` does what has fallen due, such as eviction.

    Rare work that cannot keep to this calls `protect` first. At every point `snapshot` is then a whole
    model, and after a failure the next user of the lock reloads the learner from it.
    """

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.offered = classes  # those that `score` scores, which with tenants depend on the sample
        self.lock = Lock()
        self.parts: list[Learner] = []
        self.is_member = False
        self.fallback: Any = None
        self.applied = 0
        self.answered: Any = None
        self.answered_turn = 0
        self.notices: list[str] = []
        self.noticed: set[str] = set()

    def adopt(self, part: "Learner") -> None:
        """Make another learner a part of this one: locked, protected and recovered with it."""
        with part.lock:
            part.lock = self.lock
        part.is_member = True
        self.parts.append(part)

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        raise NotImplementedError

    def reserve(self, y: Any) -> None:
        raise NotImplementedError

    def apply(self, y: Any) -> None:
        raise NotImplementedError

    def upkeep(self) -> None:
        pass

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        """Like `check`, and finds the places that `subtract` will need."""
        raise NotImplementedError

    def reserve_unlearn(self) -> None:
        """The place to call `protect`, if more than empty things would be left."""

    def subtract(self) -> None:
        """Plain C, like `apply`."""
        raise NotImplementedError

    def after_unlearn(self) -> None:
        """Drop what is now empty."""

    def score(self, x: Any) -> None:
        """Put the joint log-likelihoods in `offered.scores`."""
        raise NotImplementedError

    def found_evidence(self) -> bool:
        """Whether a value of the sample that was just answered told any two classes apart."""
        raise NotImplementedError

    def terms(self, x: Any) -> Terms:
        """The parts that `score` adds up."""
        raise NotImplementedError

    def why_inexact(self, any_stream: bool) -> str | None:
        """Why merging and unlearning are refused: now, or with `any_stream` after some stream. Else None."""
        return None

    def state(self) -> Any:
        raise NotImplementedError

    def clear(self) -> None:
        """Become empty, from any state of disrepair."""
        raise NotImplementedError

    def restore(self, state: Any) -> None:
        """Fill an empty model from a state that may be damaged."""
        raise NotImplementedError

    def merge(self, state: Any) -> None:
        """Call it within `changing`, or on a model that is thrown away if it fails. So too the changes below."""
        raise NotImplementedError

    def rename_class(self, old: Any, new: Any) -> None:
        """Joins the two if `new` is a class. Does nothing if `old` is not."""
        raise NotImplementedError

    def remove_class(self, label: Any) -> None:
        """With all its counts. Does nothing if it is no class."""
        raise NotImplementedError

    def has_class(self, label: Any) -> bool:
        return self.classes.find(label) >= 0

    def is_empty(self) -> bool:
        return not self.classes.size

    def drop_ignored_fields(self) -> None:
        """Forget the fields that `features` now says to ignore."""
        for part in self.parts:
            part.drop_ignored_fields()

    def memory(self) -> int:
        raise NotImplementedError

    def bulk(self) -> int:
        """Roughly how many items `state` would copy."""
        return sum([part.bulk() for part in self.parts])

    def main_engine(self) -> Any:
        """The engine whose fields describe this model."""
        raise NotImplementedError

    def notice(self, key: str, message: str) -> None:
        """Queue a warning that input is past a limit, unless one with this key was given before."""
        if key not in self.noticed:
            self.notices.append(message)
            self.noticed.add(key)

    def warn(self) -> None:
        """Called after learning, so that a warning turned into an error finds the model whole."""
        while self.notices:
            tell = listener.get() or warn_caller
            tell(self.notices.pop(0))

    def snapshot(self) -> Any:
        """`state`, but whole even in the middle of a change."""
        return self.state() if self.fallback is None else self.fallback

    def protect(self) -> None:
        """Keep the present state to fall back on, until the step that is under way has ended."""
        if self.fallback is None:
            self.lock.has_fallbacks = True
            for part in self.parts:
                part.protect()
            self.fallback = self.state()

    def drop_fallbacks(self) -> None:
        self.lock.has_fallbacks = False
        self.fallback = None
        for part in self.parts:
            part.drop_fallbacks()

    def recover(self) -> None:
        self.protect()
        self.clear()
        self.restore(self.fallback)
        self.drop_fallbacks()

    def changing(self) -> Work:
        """A context in which the model may be changed in any way. It costs a copy of the model."""
        return Work(self.lock, self)

    def require_exact(self, action: str) -> None:
        reason = self.why_inexact(False)
        if reason is not None:
            raise ValueError(f"this model cannot {action} exactly, since {reason}")

    def learn_checked(self, y: Any, keep_fallbacks: bool) -> None:
        self.reserve(y)
        self.learn_reserved(y, keep_fallbacks)

    def learn_reserved(self, y: Any, keep_fallbacks: bool) -> None:
        self.apply(y)
        if self.lock.has_fallbacks and not keep_fallbacks:
            self.drop_fallbacks()
        self.applied += 1
        self.upkeep()
        if self.lock.has_fallbacks and not keep_fallbacks:
            self.drop_fallbacks()

    def learn(self, x: Any, y: Any, w: Any, t: Any) -> None:
        self.learn_sample(x, y, w, t, False)

    def learn_answered(self, x: Any, y: Any, t: Any) -> None:
        """For a sample that is unchanged since `answer`. If nothing came in between, it is not read again."""
        self.learn_sample(x, y, 1.0, t, True)

    def learn_sample(self, x: Any, y: Any, w: Any, t: Any, is_unchanged: bool) -> None:
        self.lock.begin()
        try:
            self.lock.is_read = is_unchanged and x is self.answered and self.lock.turns == self.answered_turn + 1
            self.check(x, y, w, t)
            self.lock.changing = self
            self.learn_checked(y, False)
            self.lock.changing = None
        finally:
            self.lock.end()
        self.warn()

    def unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        """Unless it must be done `exactly`, a model takes back as much of the sample as it can."""
        self.lock.begin()
        try:
            if exactly:
                self.require_exact("unlearn")
            self.check_unlearn(x, y, w, t, exactly)
            self.lock.changing = self
            self.reserve_unlearn()
            self.subtract()
            self.after_unlearn()
            self.drop_fallbacks()
            self.lock.changing = None
        finally:
            self.lock.end()

    def predict(self, x: Any) -> Any:
        self.lock.begin()
        try:
            self.score(x)
            return self.offered.label(self.offered.choose())
        finally:
            self.lock.end()

    def scores(self, x: Any, as_probabilities: bool) -> dict[Any, float]:
        self.lock.begin()
        try:
            self.score(x)
            if as_probabilities:
                self.offered.normalise()
            return self.offered.scores_by(self.offered.labels)
        finally:
            self.lock.end()

    def answer(self, x: Any) -> tuple[Any, dict[str, float]]:
        """The prediction, and the probabilities under the labels' texts, ready for JSON."""
        self.lock.begin()
        try:
            return self.answer_locked(x)
        finally:
            self.lock.end()

    def answer_locked(self, x: Any) -> tuple[Any, dict[str, float]]:
        self.score(x)
        self.answered, self.answered_turn = x, self.lock.turns
        return self.offered.label(self.offered.normalise()), self.offered.scores_by(self.offered.names)

    def has_evidence(self, x: Any) -> bool:
        """False if the answer is only the prior. Right after `answer`, the sample is not scored again."""
        self.lock.begin()
        try:
            if x is not self.answered or self.lock.turns != self.answered_turn + 1:
                self.score(x)
                self.offered.normalise()
            self.answered, self.answered_turn = x, self.lock.turns
            return bool(x) and self.found_evidence()
        finally:
            self.lock.end()

    def explain(self, x: Any) -> Terms:
        with Work(self.lock):
            return self.terms(x)

    def check_rows(self, rows: Iterable[Any], labels: list[Any], weights: Floats, times: list[Any]) -> None:
        with Work(self.lock):
            count = 0
            for x in rows:
                self.check_row(count, x, labels, weights, times)
                count += 1
            require_size(count == len(labels))

    def check_row(self, i: int, x: Any, labels: list[Any], weights: Floats, times: list[Any]) -> None:
        require_size(i < min(len(labels), len(weights), len(times)))
        try:
            self.check(x, labels[i], weights[i], times[i])
        except InvalidSample as error:
            raise InvalidSample(f"row {i}: {error}") from None

    def learn_rows(self, rows: Iterable[Any], labels: list[Any], weights: Floats, times: list[Any]) -> None:
        """Learn all of the checked rows, or none."""
        if self.bulk() > ITEMS_A_BATCH + ITEMS_A_ROW * len(labels):
            self.finish_rows(list(rows), labels, weights, times)
            return
        with self.changing():
            count = 0
            for x in rows:
                self.check_row(count, x, labels, weights, times)
                self.learn_checked(labels[count], True)
                count += 1
            require_size(count == len(labels))

    def finish_rows(self, rows: list[Any], labels: list[Any], weights: Floats, times: list[Any]) -> None:
        """A few rows are not worth a copy of a large model. If they are interrupted they are finished first."""
        require_size(len(rows) == len(labels))
        with self.lock:
            first = self.applied
            try:
                self.learn_rows_from(0, rows, labels, weights, times)
            except BaseException:
                try:
                    self.learn_rows_from(self.applied - first, rows, labels, weights, times)
                except BaseException as error:
                    error.add_note(f"Only the first {self.applied - first} rows of the batch were learnt.")
                    raise
                raise

    def learn_rows_from(
        self, start: int, rows: list[Any], labels: list[Any], weights: Floats, times: list[Any]
    ) -> None:
        with Work(self.lock):
            for i in range(start, len(rows)):
                self.check_row(i, rows[i], labels, weights, times)
                self.lock.changing = self
                self.learn_checked(labels[i], False)
                self.lock.changing = None

    def score_rows(self, rows: Iterable[Any], scores: Floats) -> None:
        with Work(self.lock):
            count = 0
            for x in rows:
                require_size(count < len(scores))
                try:
                    self.score(x)
                except InvalidSample as error:
                    raise InvalidSample(f"row {count}: {error}") from None
                for c in range(self.classes.size):
                    scores[count, c] = self.classes.scores[c]
                count += 1
            require_size(count == len(scores))


def require_size(is_as_expected: bool) -> int:
    if not is_as_expected:
        raise InvalidSample("the batch changed its size while it was read")
    return 0
