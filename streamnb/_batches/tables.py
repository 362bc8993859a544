"""Batches as users hold them (dicts, arrays, sparse matrices), and results in the same form."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._errors import InvalidSample

_ROWS_AT_ONCE = 4096


class Table:
    """`matrix` is the batch as a numeric array or CSR matrix, if it is one. `rows` works for all."""

    names: list[Any]
    matrix: Any = None
    size: int

    def rows(self, skip_zeros: bool) -> Iterator[Any]:
        """With `skip_zeros`, what a sparse matrix does not store may be left out."""
        raise NotImplementedError

    def take(self, rows: Array) -> "Table":
        """A copy of the rows with these numbers."""
        raise NotImplementedError

    def witnesses(self) -> Iterator[dict[Any, Any]] | None:
        """A few samples that are all valid only if every row is. None if it takes the rows themselves."""
        return None

    def columns(self) -> Iterator[Any] | None:
        """A frame's columns, for `by_column`."""
        return None

    def scores(self, scores: Array, labels: list[Any]) -> Any:
        return scores

    def labels(self, labels: Array) -> Any:
        return labels


class Dicts(Table):
    def __init__(self, rows: Any) -> None:
        self.names, self.size = [], len(rows)
        self._rows: list[Any] = rows

    def rows(self, skip_zeros: bool) -> Iterator[Any]:
        return iter(self._rows)

    def take(self, rows: Array) -> Table:
        return Dicts([self._rows[row] for row in rows.tolist()])


def _require_two_dimensions(X: Any) -> None:
    if X.ndim != 2:
        raise InvalidSample(f"a batch must have two dimensions, not {X.ndim}")


class Dense(Table):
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

    def take(self, rows: Array) -> Table:
        return Dense(self._array[rows])


class Sparse(Table):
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

    def take(self, rows: Array) -> "Sparse":
        return Sparse(self._csr[rows])
