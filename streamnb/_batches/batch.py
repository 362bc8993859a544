"""The batch methods: checked whole, then learnt or scored by blocks where possible, else row by row."""

import datetime
import itertools
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.learner import Learner, weight_of
from .._core.naive import blocks, by_column
from .._core.naive.engine import Engine
from .._core.reading.reader import CountReader, PresenceReader
from .._core.values import MAX_MAGNITUDE
from .._errors import InvalidSample, quote
from .._tenants.tenants import Tenants
from .class_blocks import is_sorted_by_class
from .tables import Dense, Dicts, Sparse, Table

_WITNESSES_AT_ONCE = 1024
_SHUFFLED_AT_ONCE = 4096


def table_of(X: Any) -> Table:
    if isinstance(X, list | tuple) and all(isinstance(row, Mapping) for row in X):
        return Dicts(X)
    if isinstance(X, np.ndarray | list | tuple):
        return Dense(X)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        return Sparse(X)
    if "pyarrow" in sys.modules and isinstance(X, sys.modules["pyarrow"].RecordBatch):
        X = sys.modules["pyarrow"].Table.from_batches([X])
    from .frames import Frame  # narwhals is slow to import

    return Frame(X)


def learn(core: Learner, X: Any, y: Any, w: Any, t: Any, forgets: bool) -> None:
    table = table_of(X)
    labels = _per_row(y, table.size, "y")
    weights = _weights(w, table.size)
    times = None if t is None else _per_row(t, table.size, "t", shared=True)
    if not table.size:
        return
    if isinstance(core, Tenants):  # each has its own classes, which can only be checked as they are learnt
        _learn_rows(core, table, list(labels), weights, times, forgets)
        core.warn()
        return
    with core.lock:
        codes = np.empty(table.size, "i4")
        distinct = core.classes.encode(labels.tolist() if isinstance(labels, np.ndarray) else labels, codes)
        if not (weights.all() and _learn_whole(core, table, distinct, codes, weights)):
            moments = [None] * table.size if times is None else list(times)
            if times is not None and len({moment is None for moment in moments}) > 1:
                raise InvalidSample(f"row {moments.index(None)}: the time t is missing")
            row_labels = [distinct[code] for code in codes.tolist()]
            if _witnesses_pass(core, table, row_labels[0], moments[0]):
                if times is not None:
                    core.check_rows(itertools.repeat({}, table.size), row_labels, weights, moments)
            else:
                core.check_rows(_rows(core, table), row_labels, weights, moments)
            _learn_rows(core, table, row_labels, weights, times, forgets)
    core.warn()


def _learn_rows(core: Learner, table: Table, labels: list[Any], weights: Array, times: Any, forgets: bool) -> None:
    # Plain counts come out the same in any order.
    if times is None and not forgets and type(core) is not Engine and is_sorted_by_class(labels):
        _learn_shuffled(core, table, labels, weights)
    else:
        core.learn_rows(_rows(core, table), labels, weights, [None] * table.size if times is None else list(times))


def _learn_shuffled(core: Learner, table: Table, labels: list[Any], weights: Array) -> None:
    order = np.random.RandomState(0).permutation(table.size)  # unlike a Generator's, the same in every NumPy
    parts = (
        table.take(order[start : start + _SHUFFLED_AT_ONCE]) for start in range(0, table.size, _SHUFFLED_AT_ONCE)
    )
    rows = itertools.chain.from_iterable(_rows(core, part) for part in parts)
    core.learn_rows(rows, [labels[row] for row in order.tolist()], weights[order], [None] * table.size)


def _learn_whole(core: Learner, table: Table, labels: list[Any], codes: Array, weights: Array) -> bool:
    """Says whether the batch could be learnt without making its rows."""
    if not table.names:
        return False
    if table.matrix is not None and blocks.learn(core, table.names, table.matrix, labels, codes, weights):
        return True
    columns = table.columns()
    return columns is not None and by_column.learn(core, table.names, columns, labels, codes, weights)


def _witnesses_pass(core: Learner, table: Table, label: Any, moment: Any) -> bool:
    """Checks a few stand-in samples in place of every row. If one fails, the caller checks the rows."""
    witnesses = table.witnesses()
    if witnesses is None:
        return False
    witnesses = itertools.chain([{}], witnesses)
    try:
        while some := list(itertools.islice(witnesses, _WITNESSES_AT_ONCE)):
            core.check_rows(some, [label] * len(some), np.ones(len(some)), [moment] * len(some))
    except InvalidSample:
        return False
    return True


def scores(core: Learner, X: Any, as_probabilities: bool) -> Any:
    table = table_of(X)
    return table.scores(*_score(core, table, as_probabilities))


def predict(core: Learner, X: Any) -> Any:
    table = table_of(X)
    probabilities, labels = _score(core, table, as_probabilities=True)
    if not labels:
        return table.labels(np.full(table.size, None))
    uniform = len(set(map(type, labels))) == 1 and type(labels[0]) in (bool, int, float, str)
    choices = np.array(labels) if uniform else np.fromiter(labels, object)
    best = choices[probabilities.argmax(axis=1)]
    if not (has_class := probabilities.any(axis=1)).all():  # a new tenant is offered none
        best = np.where(has_class, best.astype(object), None)
    return table.labels(best)


def _score(core: Learner, table: Table, as_probabilities: bool) -> tuple[Array, list[Any]]:
    with core.lock:
        if isinstance(core, Tenants):
            return core.scores_of_rows(_rows(core, table), as_probabilities)
        _require_known_column(core, table)
        classes = core.classes
        result = np.empty((table.size, classes.size))
        by_blocks = table.matrix is not None and table.names and result.size
        if not (by_blocks and blocks.score(core, table.names, table.matrix, result)):
            core.score_rows(_rows(core, table), result)
        slots = classes.known_slots()
        classes.finish_rows(result, np.array(slots, "i4"), as_probabilities)
        return np.ascontiguousarray(result[:, : len(slots)]), [classes.labels[slot] for slot in slots]


def _require_known_column(core: Learner, table: Table) -> None:
    """Where columns are tokens, a batch may well have none that is known."""
    engine = core.main_engine()
    known = engine.fields.stored
    if not (known and table.names) or isinstance(engine.reader, CountReader):
        return
    nested = tuple(f"{name}." for name in table.names)
    if not any(name in known for name in table.names) and not any(str(path).startswith(nested) for path in known):
        raise InvalidSample(
            f"the model knows none of the columns {quote(table.names)}, so every prediction would be the prior; "
            f"it has learnt {quote(list(known))}"
        )


def _rows(core: Learner, table: Table) -> Iterator[Any]:
    reader = getattr(core, "reader", None)
    zero_is_present = isinstance(reader, PresenceReader) and reader.threshold < 0
    return table.rows(skip_zeros=isinstance(reader, CountReader) and not zero_is_present)


def _per_row(values: Any, size: int, name: str, shared: bool = False) -> Array | list[Any]:
    """One value for each row. With `shared`, a single value stands for all."""
    if shared and (np.isscalar(values) or isinstance(values, datetime.date)):
        return [values] * size
    flat = len(getattr(values, "shape", ())) <= 1
    # Iterating would give Arrow's or a tensor's own scalars.
    for method in ("to_pylist", "to_list", "tolist"):
        if not isinstance(values, np.ndarray) and hasattr(values, method):
            values = getattr(values, method)()
    try:
        column = values if isinstance(values, np.ndarray) else list(values)
    except TypeError:
        raise InvalidSample(f"{name} must be a sequence with one value for each row") from None
    if not flat or getattr(column, "ndim", 1) != 1 or len(column) != size:
        raise InvalidSample(f"{name} must have one value for each of the {size} rows")
    return column


def _weights(w: Any, size: int) -> Array:
    if w is None:
        return np.ones(size)
    given = _per_row(w, size, "w", shared=True)
    if isinstance(given, np.ndarray) and given.dtype.kind in "biuf":
        weights = np.ascontiguousarray(given, float)
        if ((weights >= 0) & (weights <= MAX_MAGNITUDE)).all():
            return weights
    weights = np.empty(size)
    for row, weight in enumerate(given):
        try:
            weights[row] = weight_of(weight)
        except InvalidSample as error:
            raise InvalidSample(f"row {row}: {error}") from None
    return weights
