"""From the client's errors to the port's."""

import contextlib
from collections.abc import Iterator

from kafka import errors

from .. import ports

TIMEOUT_MS = ports.REQUEST_SECONDS * 1000


@contextlib.contextmanager
def translated(doing: str) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise ports.failure(doing, type(error).__name__, str(error)[:300]) from None
