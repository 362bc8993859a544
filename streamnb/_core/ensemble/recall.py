"""The member that remembers samples, and judges a new one's fields together."""

from typing import Any

import cython
import numpy as np

from ..arrays import Array
from ..naive.engine import Engine
from ..state import RecallState, require
from ..weighing.members import Member, TermKind
from .covariance import Covariance
from .memory import Memory
from .neighbours import Neighbours
from .trees import Trees

if not cython.compiled:
    from ..weighing.matrix import WHOLE

TERM_KINDS = [
    TermKind("trees", 0.4),
    TermKind("nearest recent row", 0.1),
    TermKind("nearest row", 0.3),
    TermKind("neighbours", 0.1),
    TermKind("pooled covariance", 0.1),
    TermKind("class covariance", 0.1),
]


class Recall(Member):
    """It takes each sample as `engine` has read it."""

    def __init__(self, engine: Engine) -> None:
        Member.__init__(self, TERM_KINDS)
        self.engine = engine
        self.clear()

    def clear(self) -> None:
        self.rows = Memory(self.engine.clock)
        self.trees = Trees(self.rows)
        self.neighbours = Neighbours(self.rows)
        self.covariance = Covariance(self.rows)

    def collect(self) -> None:
        self.rows.read(self.engine.sample, False)
        self.tell()

    def tell(self) -> None:
        if not self.rows.has_query():
            return
        size = self.classes.size
        self.clear_scores()
        self.trees.score(self.scores, size)
        self.take(0, WHOLE, None, 1.0)
        self.neighbours.measure(size)
        self.neighbours.score_recent(self.scores, size)
        self.take(1, WHOLE, None, 1.0)
        self.neighbours.score_all(self.scores, size)
        self.take(2, WHOLE, None, 1.0)
        self.neighbours.score_votes(self.scores, size)
        self.take(3, WHOLE, None, 1.0)
        if self.covariance.score(True, self.scores, size):
            self.take(4, WHOLE, None, 1.0)
            self.covariance.score(False, self.scores, size)
            self.take(5, WHOLE, None, 1.0)

    def total(self) -> Array:
        return sum([part for _, part in self.weighted_terms()], np.zeros(self.matrix.width))

    def explain(self, prior: Array, evidence: dict[Any, Array]) -> None:
        """A field's part is how the scores change if its value is the average. The rest is shared in proportion.

        This must be the last member to explain, since it uses up the matrix.
        """
        rows = self.rows
        total = self.total()
        changes: dict[Any, Array] = {}
        query, is_category, centres = map(np.asarray, (rows.query, rows.is_category, rows.centres))
        for axis in np.asarray(rows.active)[: rows.active_count].tolist():
            value = query[axis]
            if value == value:
                query[axis] = np.nan if is_category[axis] else centres[axis]
                self.matrix.start()
                self.tell()
                changes[rows.axes[axis]] = changes.get(rows.axes[axis], 0.0) + total - self.total()
                query[axis] = value
        sizes = {path: np.ptp(change) + 1e-9 for path, change in changes.items()}
        left = (total - sum(changes.values())) / (sum(sizes.values()) or 1)
        for path, change in changes.items():
            # Where the counts found nothing, the value was never learnt, and so is no evidence.
            sums = evidence.get(path, prior)
            sums += change + left * sizes[path]

    def reserve(self, y: Any, classes: int) -> None:
        self.rows.reserve(self.engine.sample)
        self.trees.reserve(classes, 2 * self.rows.size + 2)
        self.covariance.reserve(classes)

    def apply(self, y: Any, slot: int, weight: float) -> None:
        if weight > 0 and self.rows.axes:
            moment = self.engine.moment
            self.rows.add(slot, weight, moment)
            weight = self.rows.weight(self.rows.row_of(0))
            self.trees.learn(slot, weight)
            self.covariance.learn(slot, weight, self.engine.clock.now, self.classes.size)

    def upkeep(self) -> None:
        if self.rows.seen >= self.rows.next_review:
            self.rows.review()

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        self.rows.read(self.engine.sample, False)

    def subtract(self, slot: int) -> None:
        """Forget the sample's row, if it is still remembered. The covariances are left to fade."""
        row = self.rows.find(slot)
        if row >= 0:
            self.trees.subtract(slot, self.rows.weight(row))
            self.rows.blank(row)

    def drop_class(self, slot: int) -> None:
        if self.classes.size == 1:
            self.clear()
            return
        self.rows.drop_class(slot)
        self.trees.drop_class(slot)
        self.covariance.drop_class(slot)

    def drop_fields(self, paths: set[Any]) -> None:
        self.rows.erase(paths)

    def memory(self) -> int:
        return self.rows.memory() + self.trees.memory_used() + self.covariance.memory_used()

    def state(self, classes: int) -> RecallState:
        return RecallState(self.rows.state(), self.trees.state(), self.covariance.state(classes))

    def restore(self, state: Any) -> None:
        require(isinstance(state, RecallState), "a member holds another's statistics")
        self.rows.restore(state.rows, self.classes.size)
        self.trees.restore(state.trees, self.classes.size)
        self.covariance.restore(state.covariance, self.classes.size)
        if self.rows.size:
            self.upkeep()  # it may have been due when the state was taken
