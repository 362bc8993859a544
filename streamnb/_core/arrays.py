"""Flat numeric storage: NumPy arrays, which the `.pxd` files declare as C memory views."""

import importlib.util
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_IS_BUILT = importlib.util.find_spec(f"{__package__}._runtime") is not None


class Floats(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> float: ...
    def __setitem__(self, index: Any, value: float, /) -> None: ...


class Ints(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> int: ...
    def __setitem__(self, index: Any, value: int, /) -> None: ...


def view(values: Array) -> Any:
    """Compiled code reads Python's numbers from an array, not NumPy's. Through this, so does uncompiled code."""
    return values if _IS_BUILT else values.data


def floats(shape: int | tuple[int, ...]) -> Floats:
    values: Floats = view(np.zeros(shape))
    return values


def ints(size: int, dtype: str = "i4") -> Ints:
    values: Ints = view(np.zeros(size, dtype))
    return values


def resized(values: Any, size: int) -> Any:
    """A copy of the given length, cut or padded with zeros."""
    old = np.asarray(values)
    new = np.zeros((size, *old.shape[1:]), old.dtype)
    new[: len(old)] = old[:size]
    return view(new)


def close_gap(values: Any, index: int) -> None:
    """Remove one position of the first axis in place; the last becomes zero."""
    view = np.asarray(values)
    view[index:-1] = view[index + 1 :]
    view[len(view) - 1] = 0


def size_of(*arrays: Any) -> int:
    return sum(np.asarray(values).nbytes for values in arrays)
