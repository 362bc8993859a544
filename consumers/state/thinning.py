"""Which older checkpoints to keep. No I/O."""

import math
from collections.abc import Sequence

_FINEST_SECONDS = 1.0


def to_keep(times: Sequence[float], keep: float) -> set[int]:
    """Indexes into `times`, which says when each checkpoint was saved, oldest first.

    Time is cut into periods of a power of two seconds, a quarter to a half of their age, and each keeps its last
    checkpoint. Periods nest, so one that is dropped is never missed later, and each doubling of age costs two.
    One more reaches back to the start of the span.
    """
    now, last = times[-1], len(times) - 1
    kept = {last, max(last - 1, 0)}
    if keep:
        first = max((i for i, time in enumerate(times) if time <= now - keep), default=0)
        kept.add(first)
        for i in range(first, last):
            period = 2.0 ** math.floor(math.log2(max((now - times[i]) / 2, _FINEST_SECONDS)))
            if times[i] // period != times[i + 1] // period:
                kept.add(i)
    return kept
