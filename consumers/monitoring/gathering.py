"""The one loop over every scored event. The measures then work on arrays."""

from collections.abc import Callable
from typing import Any

import cython

if not cython.compiled:
    from math import log

SMALLEST_PROBABILITY = 1e-15


def gather(
    labels: list[Any],
    predictions: list[Any],
    probabilities: list[Any],
    identify: Callable[[Any], tuple[str, int]],
    columns: tuple[Any, Any, Any, Any],
) -> None:
    """Fill the columns: the codes of the true and the predicted class, the log loss and the confidence.

    `identify` gives a label's class name and code.
    """
    truth, predicted, loss, confidence = columns
    if not len(labels) == len(predictions) == len(probabilities) == len(truth):
        raise ValueError("the scored columns differ in length")
    known: dict[Any, tuple[str, int]] = {}
    for i in range(len(labels)):
        said = probabilities[i]
        guessed = known.get(predictions[i]) or known.setdefault(predictions[i], identify(predictions[i]))
        true = known.get(labels[i]) or known.setdefault(labels[i], identify(labels[i]))
        truth[i], predicted[i] = true[1], guessed[1]
        confidence[i] = said.get(guessed[0], 0.0)
        chance = confidence[i] if true is guessed else said.get(true[0], 0.0)
        loss[i] = -log(max(chance, SMALLEST_PROBABILITY))
