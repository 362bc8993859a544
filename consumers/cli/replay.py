"""Real data sets that river bundles, replayed as the records of a topic."""

import itertools
import threading
import time
from collections.abc import Iterator

from ..daemon.signals import wait_for
from ..errors import UsageError
from ..events.answers import encode
from ..records import Batch, Partition, Record

_DATASETS = {"shuttle": "Shuttle", "segments": "ImageSegments", "phishing": "Phishing", "bananas": "Bananas"}


def replay(name: str, rate: float | None, stopping: threading.Event) -> Iterator[tuple[Batch, int]]:
    """Batches of JSON records at `rate` a second, each with the number of records that are due but unread."""
    if name not in _DATASETS:
        raise UsageError(f"--dataset must be one of {', '.join(_DATASETS)}")
    if rate is not None and not rate > 0:
        raise UsageError("--rate must be above zero")
    from river import datasets

    dataset = getattr(datasets, _DATASETS[name])()
    records = (Record(offset, None, encode(x | {"label": y})) for offset, (x, y) in enumerate(dataset))
    size = 1000 if rate is None else int(min(max(rate / 10, 1), 1000))
    started = time.monotonic()
    while not stopping.is_set() and (chunk := list(itertools.islice(records, size))):
        end = chunk[-1].offset + 1
        due = end if rate is None else min(int((time.monotonic() - started) * rate), dataset.n_samples)
        yield Batch(Partition(name, 0), list(chunk), end), max(due - end, 0)
        if rate is not None:
            wait_for(stopping, started + end / rate - time.monotonic())
