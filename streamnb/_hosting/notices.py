"""What a model would say as a `RuntimeWarning`, for a host with a log and a page of its own."""

import contextlib
from collections.abc import Callable, Iterator

from .._core.learner import listener

__all__ = ["notices_to"]


@contextlib.contextmanager
def notices_to(tell: Callable[[str], None]) -> Iterator[None]:
    """Within the context, the warnings from this thread's learning go to the given function."""
    token = listener.set(tell)
    try:
        yield
    finally:
        listener.reset(token)
