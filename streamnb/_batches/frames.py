"""Data frames, read a column at a time, and results in the frame's own library."""

import collections
import contextlib
import copy
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from .._core.arrays import Array
from .._core.rows import dicts_of
from .._core.values import is_missing, label_text
from .._errors import InvalidSample, quote
from .tables import Dicts, Sparse, Table

_VALUES_AT_ONCE = 4096  # their dicts stay in the processor's cache
_FEWEST_ROWS_AT_ONCE = 64


class _Column(NamedTuple):
    """Whether a value is valid depends on it and its field alone, and the valid numbers form one range.

    So `witnesses` needs only the least and greatest number, or each text once. None stands for all values.
    """

    cells: Callable[[slice], list[Any]]
    witnesses: Callable[[], list[Any]] | None = None
    numbers: Callable[[], Array] | None = None
    coded: tuple[Array, list[Any]] | None = None

    def as_numbers(self) -> Array | None:
        """Floats, with NaN where missing, if it holds nothing else."""
        return None if self.numbers is None else np.asarray(self.numbers(), float)

    def as_codes(self) -> tuple[Array, list[Any]] | None:
        """Each row's index among the distinct values, and those values, if they are all of one type."""
        if self.coded or self.witnesses is None:
            return self.coded
        cells = self.cells(slice(None))
        indexes: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
        return np.fromiter(map(indexes.__getitem__, cells), "i4", len(cells)), list(indexes)


def _pandas_column(series: Any, pandas: Any) -> _Column:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        numbers = series.to_numpy()
        return _Column(
            lambda rows: numbers[rows].tolist(),
            lambda: [np.fmin.reduce(numbers).item(), np.fmax.reduce(numbers).item()],
            None if series.dtype.kind == "b" else series.to_numpy,
        )
    kind = pandas.api.types.infer_dtype(series)
    if series.dtype == object or getattr(series.dtype, "storage", None) == "python":
        objects = series.to_numpy(object)
        return _Column(lambda rows: objects[rows].tolist(), (lambda: [*{*objects}]) if kind == "string" else None)
    if kind in ("string", "categorical", "boolean", "integer", "floating"):
        # One object for each distinct value, and None last, for the code -1.
        codes, distinct = series.factorize()
        values = np.fromiter([*distinct.tolist(), None], object)
        return _Column(
            lambda rows: values[codes[rows]].tolist(),
            values.tolist,
            (lambda: values.astype(float)[codes]) if kind in ("integer", "floating") else None,
            (np.where(codes < 0, len(distinct), codes).astype("i4"), values.tolist()),
        )
    return _Column(lambda rows: series.iloc[rows].tolist())


def _other_column(series: Any) -> _Column:
    def cells(rows: slice) -> list[Any]:
        return series[rows].to_list()  # type: ignore[no-any-return]

    if series.dtype.is_integer() or series.dtype.is_float():
        numbers = None if series.dtype in (nw.Int128, nw.UInt128) else series.to_numpy  # NumPy has neither
        return _Column(cells, lambda: [series.min(), series.max()], numbers)
    if series.dtype in (nw.String, nw.Boolean, nw.Categorical, nw.Enum):
        return _Column(cells, lambda: series.unique().to_list())
    return _Column(cells)


class Frame(Table):
    def __init__(self, X: Any) -> None:
        self._index = getattr(X, "index", None)
        is_sparse = hasattr(X, "sparse") and hasattr(X, "columns") and X.shape[1] > 0
        # river's BagOfWords and TFIDF give sparse frames, which narwhals does not read.
        try:
            self._frame = nw.from_native(X.iloc[:, :0] if is_sparse else X, eager_only=True)
        except TypeError:
            raise InvalidSample(
                f"a batch must be a frame, a 2-D array or a sparse matrix, not {quote(X)}"
            ) from None
        self.names, self.size = list(X.columns if is_sparse else self._frame.columns), len(self._frame)
        self._sparse = None
        if is_sparse and all(map(_omits_zeros, X.dtypes)):
            self._sparse = Sparse(X.sparse.to_coo())
            self.matrix = self._sparse.matrix
            return
        if self._frame.implementation.is_pandas():
            self._frame = nw.from_native(_densified(X, nw.get_native_namespace(self._frame)), eager_only=True)
        if self.names and all(kind.is_integer() or kind.is_float() for kind in self._frame.schema.values()):
            with contextlib.suppress(ValueError):  # Arrow will not round a whole number beyond 2**53
                matrix = self._frame.select(nw.all().cast(nw.Float64)).to_numpy()
                self.matrix = matrix if matrix.dtype == float else None

    @functools.cached_property
    def _columns(self) -> list[_Column]:
        if self._frame.implementation.is_pandas():
            pandas = nw.get_native_namespace(self._frame)
            return [_pandas_column(series, pandas) for _, series in self._frame.to_native().items()]
        return list(map(_other_column, self._frame.iter_columns()))

    def rows(self, skip_zeros: bool) -> Iterator[Any]:
        if self._sparse is not None:
            return ({self.names[j]: value for j, value in row.items()} for row in self._sparse.rows(skip_zeros))
        if not self.names:
            return ({} for _ in range(self.size))
        step = max(_VALUES_AT_ONCE // len(self.names), _FEWEST_ROWS_AT_ONCE)
        return itertools.chain.from_iterable(
            dicts_of(self.names, [column.cells(slice(start, start + step)) for column in self._columns])
            for start in range(0, self.size, step)
        )

    def take(self, rows: Array) -> Table:
        if self._sparse is None:
            return Frame(self._frame[rows].to_native()) if self.names else Dicts([{}] * len(rows))
        part = copy.copy(self)
        part._sparse = self._sparse.take(rows)
        return part

    def witnesses(self) -> Iterator[dict[Any, Any]] | None:
        if self._sparse is not None:
            return None
        return (
            {name: value}
            for name, column in zip(self.names, self._columns, strict=True)
            for value in (column.witnesses() if column.witnesses else column.cells(slice(None)))
        )

    def columns(self) -> Iterator[Any] | None:
        return None if self._sparse is not None else (self._columns[j] for j in range(len(self.names)))

    def scores(self, scores: Array, labels: list[Any]) -> Any:
        if self._frame.implementation.is_pandas_like():
            pandas = nw.get_native_namespace(self._frame)
            return pandas.DataFrame(scores, self._index, pandas.Index(labels, tupleize_cols=False))
        columns = {label_text(label): scores[:, c] for c, label in enumerate(labels)}
        return nw.from_dict(columns, backend=self._frame.implementation).to_native()

    def labels(self, labels: Array) -> Any:
        if self._frame.implementation.is_pandas_like():
            return nw.get_native_namespace(self._frame).Series(labels, self._index)
        mixed = len(set(map(type, labels.tolist()))) > 1
        return nw.new_series(
            "", labels.tolist(), nw.Object() if mixed else None, backend=self._frame.implementation
        ).to_native()


def _omits_zeros(dtype: Any) -> bool:
    return dtype.subtype.kind in "biuf" and not is_missing(dtype.fill_value) and dtype.fill_value == 0


def _densified(frame: Any, pandas: Any) -> Any:
    """The frame with no sparse column. Floats stay floats, so that they can be read by blocks."""
    dense = frame
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pandas.SparseDtype):
            sparse = frame.iloc[:, position].array
            with_nan = dtype.subtype.kind == "f" and isinstance(dtype.fill_value, float)
            values = np.full(len(frame), dtype.fill_value, float if with_nan else object)
            values[sparse.sp_index.indices] = pandas.Series(sparse.sp_values).to_numpy(values.dtype)
            dense = frame.copy(deep=False) if dense is frame else dense
            dense.isetitem(position, values)
    return dense
