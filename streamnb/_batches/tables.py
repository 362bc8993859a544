"""Batches as users hold them (frames, arrays, sparse matrices), and results in the same form."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.reading.values import label_text
from .._errors import InvalidSample, quote

_ROWS_AT_ONCE = 4096


class Table:
    """`matrix` is the batch as a numeric array or CSR matrix, if it is one. `rows` works for all."""

    names: list[Any]
    matrix: Any = None
    size: int

    def rows(self, skip_zeros: bool) -> Iterator[Any]:
        """With `skip_zeros`, what a sparse matrix does not store may be left out."""
        raise NotImplementedError

    def scores(self, scores: Array, labels: list[Any]) -> Any:
        return scores

    def labels(self, labels: Array) -> Any:
        return labels


def table_of(X: Any) -> Table:
    if isinstance(X, list | tuple) and all(isinstance(row, Mapping) for row in X):
        return _Dicts(X)
    if isinstance(X, np.ndarray | list | tuple):
        return _Dense(X)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        return _Sparse(X)
    return _Frame(X)


class _Dicts(Table):
    def __init__(self, rows: Any) -> None:
        self.names, self.size = [], len(rows)
        self._rows: list[Any] = rows

    def rows(self, skip_zeros: bool) -> Iterator[Any]:
        return iter(self._rows)


def _require_two_dimensions(X: Any) -> None:
    if X.ndim != 2:
        raise InvalidSample(f"a batch must have two dimensions, not {X.ndim}")


class _Dense(Table):
    def __init__(self, X: Any) -> None:
        self._array = np.asarray(X, dtype=None if isinstance(X, np.ndarray) else object)
        _require_two_dimensions(self._array)
        if isinstance(X, np.ma.MaskedArray):
            self._array = np.array(X.tolist(), object).reshape(X.shape)
        self.size, self.names = len(self._array), list(range(self._array.shape[1]))
        if self._array.dtype.kind in "iuf" and self._array.itemsize <= 8:
            self.matrix = self._array

    def rows(self, skip_zeros: bool) -> Iterator[Any]:
        for start in range(0, self.size, _ROWS_AT_ONCE):
            for row in self._array[start : start + _ROWS_AT_ONCE].tolist():
                yield dict(enumerate(row))


class _Sparse(Table):
    def __init__(self, X: Any) -> None:
        _require_two_dimensions(X)
        self._csr = X.tocsr()
        try:
            # The kernels use its indexes unchecked.
            self._csr.check_format(full_check=True)
        except ValueError as error:
            raise InvalidSample(f"the sparse matrix is malformed: {error}") from None
        if not self._csr.has_canonical_format:
            self._csr = self._csr.copy()
            self._csr.sum_duplicates()
        self.size, self.names = X.shape[0], list(range(X.shape[1]))
        if X.dtype.kind in "biuf":
            self.matrix = self._csr

    def rows(self, skip_zeros: bool) -> Iterator[Any]:
        csr = self._csr
        zeros = {} if skip_zeros else dict.fromkeys(self.names, csr.dtype.type(0).item())
        for start, end in zip(csr.indptr[:-1].tolist(), csr.indptr[1:].tolist(), strict=True):
            yield zeros | dict(zip(csr.indices[start:end].tolist(), csr.data[start:end].tolist(), strict=True))


class _Frame(Table):
    def __init__(self, X: Any) -> None:
        import narwhals as nw

        self._index = getattr(X, "index", None)
        is_sparse = hasattr(X, "sparse") and X.shape[1] > 0
        # river's BagOfWords and TFIDF give sparse frames, which narwhals does not read.
        try:
            self._frame = nw.from_native(X.iloc[:, :0] if is_sparse else X, eager_only=True)
        except TypeError:
            raise InvalidSample(
                f"a batch must be a frame, a 2-D array or a sparse matrix, not {quote(X)}"
            ) from None
        self.names, self.size = list(X.columns if is_sparse else self._frame.columns), len(self._frame)
        self._sparse = None
        if is_sparse and all(dtype.fill_value == 0 for dtype in X.dtypes):
            self._sparse = _Sparse(X.sparse.to_coo())
            self.matrix = self._sparse.matrix
            return
        if is_sparse:
            self._frame = nw.from_native(X.sparse.to_dense(), eager_only=True)
        if self.names and all(kind.is_integer() or kind.is_float() for kind in self._frame.schema.values()):
            self.matrix = self._frame.select(nw.all().cast(nw.Float64)).to_numpy()
            if self.matrix.dtype != float:
                self.matrix = None

    def rows(self, skip_zeros: bool) -> Iterator[Any]:
        if self._sparse is not None:
            return ({self.names[j]: value for j, value in row.items()} for row in self._sparse.rows(skip_zeros))
        if not self.names:
            return ({} for _ in range(self.size))
        return (dict(zip(self.names, row, strict=True)) for row in self._frame.iter_rows(named=False))

    def scores(self, scores: Array, labels: list[Any]) -> Any:
        import narwhals as nw

        if self._frame.implementation.is_pandas_like():
            pandas = nw.get_native_namespace(self._frame)
            return pandas.DataFrame(scores, self._index, pandas.Index(labels, tupleize_cols=False))
        columns = {label_text(label): scores[:, c] for c, label in enumerate(labels)}
        return nw.from_dict(columns, backend=self._frame.implementation).to_native()

    def labels(self, labels: Array) -> Any:
        import narwhals as nw

        if self._frame.implementation.is_pandas_like():
            return nw.get_native_namespace(self._frame).Series(labels, self._index)
        mixed = len(set(map(type, labels.tolist()))) > 1
        return nw.new_series(
            "", labels.tolist(), nw.Object() if mixed else None, backend=self._frame.implementation
        ).to_native()
