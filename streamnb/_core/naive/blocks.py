"""Batches that need no Python object a row. Each function says whether the batch was of its kind."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..columns.bernoulli import Bernoulli
from ..columns.counts import Counts, add_rows
from ..columns.gaussian import Gaussian, learn_block, learn_full_block, score_block
from ..learner import ITEMS_A_BATCH, Learner
from ..lock import Work
from ..reading.fields import KINDS, Field
from ..reading.reader import AutomaticReader, CountReader, PresenceReader, Reader, token_of
from ..values import MAX_MAGNITUDE
from .engine import Engine

# A block of this many values stays in the processor's cache.
_BLOCK_VALUES = 1 << 15
_MAX_DENSE_COUNTS = 1 << 25
_ITEMS_A_VALUE = 8
_WEIGHT = 0  # among a Gaussian's moments


def learn(engine: Learner, names: list[Any], matrix: Any, labels: list[Any], codes: Array, weights: Array) -> bool:
    """Row i has the class `labels[codes[i]]`. The labels are checked, and every weight is above zero."""
    if not suits(engine, matrix.size + len(names)):
        return False
    assert isinstance(engine, Engine)
    with engine.changing():
        if isinstance(engine.reader, CountReader):
            return _learn_counts(engine, engine.reader, names, matrix, labels, codes, weights)
        return _learn_numbers(engine, names, matrix, labels, codes, weights)


def suits(engine: Learner, values: int) -> bool:
    """Undoing a failed block takes a copy of the model, which costs too much for a block of few values."""
    is_plain = type(engine) is Engine and not engine.clock.half_life
    return is_plain and engine.bulk() <= ITEMS_A_BATCH + _ITEMS_A_VALUE * values


def have_room(engine: Engine, fields: list[Field], labels: list[Any]) -> bool:
    """Whether each is a field of its own, and all fit beside these classes."""
    limit = engine.field_limit(engine.classes.size + sum(engine.classes.find(label) < 0 for label in labels))
    return len(set(fields)) == len(fields) and len(set(fields) | set(engine.fields.stored.values())) <= limit


def _learn_numbers(
    engine: Engine, names: list[Any], matrix: Any, labels: list[Any], codes: Array, weights: Array
) -> bool:
    fields = _gaussian_fields(engine, names, matrix)
    if fields is None:
        return False
    full = all(_is_full(matrix[rows]) for rows in _blocks(matrix))
    if not (full or within_limits(matrix)):
        return False
    if not have_room(engine, fields, labels):
        return False
    slots = count_classes(engine, labels, codes, weights)
    columns = [np.asarray(_gaussian(engine.number_column(field)).moments) for field in fields]
    moments = np.stack(columns, axis=-1)
    weights_so_far = moments[:, _WEIGHT]
    kernel = learn_full_block if full and (weights_so_far == weights_so_far[:, :1]).all() else learn_block
    for rows in _blocks(matrix):
        kernel(np.ascontiguousarray(matrix[rows], float), len(fields), slots[rows], weights[rows], moments)
    for j, field in enumerate(fields):
        columns[j][:] = moments[:, :, j]
        engine.drop_empty_columns(field)
    return True


def score(engine: Learner, names: list[Any], matrix: Any, scores: Array) -> bool:
    if type(engine) is not Engine:
        return False
    with Work(engine.lock):
        engine.score_prior()
        prior = engine.classes.take_scores()
        if isinstance(engine.reader, CountReader):
            return _score_counts(engine, engine.reader, names, matrix, prior, scores)
        return _score_numbers(engine, names, matrix, prior, scores)


def _score_numbers(engine: Engine, names: list[Any], matrix: Any, prior: Array, scores: Array) -> bool:
    fields = _gaussian_fields(engine, names, matrix)
    if fields is None:
        return False
    silent = np.zeros((3, len(prior)))
    shapes = np.array([silent if f.numbers is None else _gaussian(f.numbers).shapes() for f in fields])
    return all(
        score_block(np.ascontiguousarray(matrix[rows], float), shapes, prior, scores[rows])
        for rows in _blocks(matrix)
    )


def _gaussian(column: object) -> Gaussian:
    assert isinstance(column, Gaussian)
    return column


def _blocks(matrix: Array) -> list[slice]:
    step = max(_BLOCK_VALUES // matrix.shape[1], 16)
    return [slice(start, start + step) for start in range(0, len(matrix), step)]


def _is_full(values: Array) -> bool:
    """Within the limits, and with no NaN."""
    return bool(values.min().item() >= -MAX_MAGNITUDE and values.max().item() <= MAX_MAGNITUDE)


def within_limits(values: Array, low: float = -MAX_MAGNITUDE) -> bool:
    """If they are not, the loop over rows finds the bad one and names it."""
    if not values.size:
        return True
    least, most = np.fmin.reduce(values, axis=None).item(), np.fmax.reduce(values, axis=None).item()
    return not (least < low or most > MAX_MAGNITUDE)


def _gaussian_fields(engine: Engine, names: list[Any], matrix: Any) -> list[Field] | None:
    if not isinstance(matrix, np.ndarray):
        return None
    engine.fields.trim()
    fields = [engine.fields.child(engine.fields.root, name) for name in names]
    are_gaussian = all(is_gaussian(engine.reader, field) for field in fields)
    return fields if are_gaussian and len(set(fields)) == len(fields) else None


def is_gaussian(reader: Reader, field: Field) -> bool:
    """Whether any number in this field goes to a Gaussian as it is."""
    if type(reader) is not AutomaticReader:
        return type(reader) is Reader
    return field.kind == KINDS["gaussian"] or not (
        field.kind or field.names_id or field.names_time or field.names_date
    )


def count_classes(engine: Engine, labels: list[Any], codes: Array, weights: Array) -> Array:
    slots: Array = np.array([engine.class_slot(label) for label in labels], "i4").take(codes)
    np.add.at(np.asarray(engine.classes.weights), slots, weights)
    engine.set_field_limit(engine.classes.size)
    return slots


def _sparse_counts(reader: CountReader, names: list[Any], matrix: Any) -> tuple[Any, list[Any]] | None:
    """The batch as a CSR matrix of counts above zero, and the token of each column."""
    from scipy import sparse

    tokens = list(map(token_of, names))
    presence = isinstance(reader, PresenceReader)
    if len(set(tokens)) < len(tokens) or (isinstance(reader, PresenceReader) and reader.threshold < 0):
        return None
    counts = sparse.csr_array(matrix, dtype=float)
    if not presence and counts.nnz and counts.data.min() > 0 and counts.data.max() <= MAX_MAGNITUDE:
        return counts, tokens
    if not within_limits(counts.data, -MAX_MAGNITUDE if presence else 0):
        return None
    kept = counts.data > (reader.threshold if isinstance(reader, PresenceReader) else 0)
    data = kept * 1.0 if presence else np.where(kept, counts.data, 0.0)
    counts = sparse.csr_array((data, counts.indices, counts.indptr), counts.shape, copy=True)
    counts.eliminate_zeros()
    return counts, tokens


def _learn_counts(
    engine: Engine,
    reader: CountReader,
    names: list[Any],
    matrix: Any,
    labels: list[Any],
    codes: Array,
    weights: Array,
) -> bool:
    read = _sparse_counts(reader, names, matrix)
    if read is None or engine.evicted_tokens or len(names) * len(labels) > _MAX_DENSE_COUNTS:
        return False
    counts, tokens = read
    sums = np.zeros((len(labels), len(tokens)))
    add_rows(
        counts.indptr.astype("i8"),
        counts.indices.astype("i4", copy=False),
        counts.data,
        codes,
        weights,
        sums,
        len(tokens),
    )
    used = np.flatnonzero(sums.any(axis=0))
    if engine.token_count + len(used) > engine.settings.max_tokens:
        return False
    slots = count_classes(engine, labels, codes, weights)
    column = engine.token_column(reader.bag)
    assert isinstance(column, Counts)
    if isinstance(column, Bernoulli):
        column.add_samples(slots, weights)
    label_slots = np.array([engine.classes.find(label) for label in labels], "i4")
    column.vocabulary.add_all(
        [tokens[j] for j in used.tolist()],
        np.full(len(used), len(labels), "i4"),
        np.tile(label_slots, len(used)),
        sums.T[used].ravel(),
    )
    engine.token_count = column.token_count()
    engine.drop_empty_columns(reader.bag)
    return True


def _score_counts(
    engine: Engine, reader: CountReader, names: list[Any], matrix: Any, prior: Array, scores: Array
) -> bool:
    """These models are linear in the counts, with weights that the per-sample kernels give."""
    column = reader.bag.tokens
    read = _sparse_counts(reader, names, matrix)
    if read is None or not isinstance(column, Counts) or len(names) * len(prior) > _MAX_DENSE_COUNTS:
        return False
    counts, tokens = read
    if counts.nnz < len(tokens):
        used = np.unique(counts.indices)
        counts, tokens = counts[:, used], [tokens[j] for j in used.tolist()]
    slopes = np.empty((len(tokens), len(prior)))
    column.token_scores(tokens, slopes)
    if isinstance(column, Bernoulli):
        if not engine.settings.alpha:
            return False
        engine.classes.clear_scores()
        column.score_absent([])
        prior = prior + engine.classes.take_scores()
    np.add(counts @ slopes, prior, out=scores)
    return True
