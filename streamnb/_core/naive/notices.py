"""Warnings of samples that are valid, but spoil a model or teach it nothing. Each is given once."""

import math
from typing import Any

from ..._errors import quote
from ..columns.gaussian import Gaussian
from ..reading.fields import KINDS, Field
from .statistics import Statistics

# A model with this many fields, of which a sample has few, may have been given words for fields.
_MANY_FIELDS = 100


def extreme_of(column: Any) -> float:
    """The value for which a column's `learn` last returned `EXTREME`."""
    return float(column.extreme)


def extreme_value(model: Statistics, field: Field, number: float) -> None:
    if field.kind == KINDS["lognormal"]:
        number = math.copysign(math.expm1(abs(number)), number)
    advice = ", or use CalibratedNB (--model calibrated), which most do not harm"
    model.notice(
        ("extreme", field.path),
        f"field {quote(field.path)}: the value {number:.15g} lies so far from the others that it spoils the "
        f"field's variance for good; clean such values{advice * isinstance(field.numbers, Gaussian)}",
    )


def distant_time(model: Statistics, moment: float) -> None:
    now = model.clock.now
    gap = f"the time {moment:.15g} is {abs(moment - now) / model.clock.half_life:.4g} half-lives"
    if moment > now:
        model.notice(
            "faded",
            f"{gap} after the latest so far, {now:.15g}, so all that the model had learnt has faded, and samples "
            "from before it will not count; check the time and its unit",
        )
    else:
        model.notice("too old", f"{gap} before the latest so far, {now:.15g}, so such samples are too old to count")


def long_list(model: Statistics, path: Any) -> None:
    model.notice(
        ("list", path),
        f"field {quote(path)}: a list needs a field for each position, and max_fields={model.settings.max_fields} "
        "leaves too few, so it is ignored whole",
    )


def new_numbers(model: Statistics, numbers: list[float]) -> None:
    """Called for a sample that is all numbers, some in new fields. Knows word counts and TF-IDF by their values."""
    if len(numbers) < 3 or len(model.fields.stored) < max(_MANY_FIELDS, 5 * len(numbers)) or min(numbers) <= 0:
        return
    are_counts = all(number % 1 == 0 for number in numbers) and 2 * numbers.count(1) > len(numbers)
    if are_counts or math.isclose(math.hypot(*numbers), 1):
        model.notice(
            "word counts",
            "the samples look like word counts, but this model takes each word for a field with a measurement, "
            "and learns next to nothing; use MultinomialNB for counts, or pass the raw text in one field",
        )
