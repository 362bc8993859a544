# cython: boundscheck=True, wraparound=True
"""The loops over every scored event. The measures then work on arrays."""

from collections.abc import Callable
from typing import Any

import cython

from ..outcome import Scored

if not cython.compiled:
    from math import log

SMALLEST_PROBABILITY = 1e-15


def gather(scored: Scored, identify: Callable[[Any], tuple[str, int]], rows: Any) -> int:
    """Fill the rows, and return how many. An event that came before any learning has no prediction, and gets none.

    `identify` gives a label's class name and code.
    """
    truth, predicted, loss, confidence = rows["truth"], rows["predicted"], rows["loss"], rows["confidence"]
    acted = rows["acted"].view("u1")
    known: dict[Any, tuple[str, int]] = {}
    count = 0
    for i in range(len(scored.labels)):
        said, label, prediction = scored.probabilities[i], scored.labels[i], scored.predictions[i]
        if not said:
            continue
        guessed = known.get(prediction) or known.setdefault(prediction, identify(prediction))
        true = guessed if label is prediction else known.get(label) or known.setdefault(label, identify(label))
        truth[count], predicted[count], acted[count] = true[1], guessed[1], bool(scored.acted[i])
        confidence[count] = said.get(guessed[0], 0.0)
        chance = confidence[count] if true is guessed else said.get(true[0], 0.0)
        loss[count] = -log(max(chance, SMALLEST_PROBABILITY))
        count += 1
    return count


def matches_by_code(codes: Any, others: Any) -> dict[int, list[bool]]:
    """For each code, whether `others` has it too, at each of its places."""
    found: dict[int, list[bool]] = {}
    for i in range(len(codes)):
        if i == 0 or codes[i] != codes[i - 1]:
            matches = found.get(codes[i]) or found.setdefault(codes[i], [])
        matches.append(bool(codes[i] == others[i]))
    return found
