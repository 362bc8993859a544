"""The limits on what users send, and the slow path that turns unusual types into plain ones."""

import datetime
import decimal
import enum
import json
import math
import numbers
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from .._errors import InvalidSample, quote

MAX_MAGNITUDE = 1e100
MAX_DEPTH = 32
MAX_TEXT = 256
_NUMPY_SCALARS = (np.number, np.bool_, np.character)


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    if _is_arrow(value):
        return is_missing(value.as_py())
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _is_arrow(value: Any) -> bool:
    return hasattr(value, "as_py") and type(value).__module__.startswith("pyarrow")


def native(value: Any) -> Any:
    """NumPy and Arrow scalars as the Python values that they stand for."""
    if isinstance(value, _NUMPY_SCALARS):
        return value.item()
    return value.as_py() if _is_arrow(value) else value


def plain(value: Any) -> Any:
    """The JSON-like value that this one stands for, or the value itself if there is none."""
    if is_missing(value):
        return None
    if _is_arrow(value):
        return plain(value.as_py())
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, tuple | list):
        return list(value)
    # An Interval is one of pandas.cut's bins: without its space it is one category.
    return str(value).replace(" ", "") if type(value).__name__ in ("UUID", "Interval") else value


def as_mapping(x: Any) -> Any:
    """A sample that is not a dict."""
    if isinstance(x, Mapping):
        return x
    if hasattr(x, "to_dict") and getattr(x, "ndim", None) == 1:  # a row of a pandas frame
        return x.to_dict()
    hint = '; a text goes in a field, as in {"text": …}' if isinstance(x, str) else ""
    raise InvalidSample(f"a sample must be a dict, not {quote(x)}{hint}")


def is_moment(value: Any) -> bool:
    return isinstance(value, datetime.date | np.datetime64)


def refusal(name: Any, cause: str) -> InvalidSample:
    return InvalidSample(f"field {quote(name)}: {cause}")


def as_number(value: Any, what: str) -> float:
    """A weight or a time. `what` names it in the error."""
    number = plain(value)
    if not isinstance(number, int | float) or not abs(number) <= MAX_MAGNITUDE:
        raise InvalidSample(f"{what} must be a number within ±1e100, not {quote(value)}")
    return float(number)


def as_seconds(moment: Any) -> float:
    """A sample's `t`. Times without a zone are UTC, so that machines agree."""
    if is_missing(moment):
        raise InvalidSample("the time t is missing")
    moment = moment.as_py() if _is_arrow(moment) else moment
    if isinstance(moment, np.datetime64):
        return float((moment - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if isinstance(moment, datetime.datetime):
        return (moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)).timestamp()
    if isinstance(moment, datetime.date):
        return as_seconds(datetime.datetime.combine(moment, datetime.time()))
    return as_number(moment, "the time t")


def label_text(label: Any) -> str:
    """The name of a class in JSON keys and column names."""
    if type(label) is int:  # the same as below, in a tenth of the time
        return str(label)
    return label if isinstance(label, str) else json.dumps(label, default=str, ensure_ascii=False)


def label_rank(label: Any) -> tuple[int, Any]:
    """Sorts labels of any mix of types: numbers by value, then the others by text."""
    return (0, label) if isinstance(label, int | float) else (1, label_text(label))


def checked_label_text(label: Any) -> str:
    if is_missing(label):
        raise InvalidSample(f"the label is missing: {quote(label)}")
    if isinstance(label, int | float):
        as_number(label, "a numeric label")
    text = label_text(label)
    if len(text) > MAX_TEXT:
        raise InvalidSample(f"the label {quote(label)} is longer than {MAX_TEXT} characters")
    return text


def crowding(paths: Collection[Any]) -> str:
    """Names the innermost object that holds most of the fields, as a map keyed by ids does."""
    splits = [path.split(".") for path in paths if isinstance(path, str)]
    parents = Counter([".".join(parts[:depth]) for parts in splits for depth in range(1, len(parts))])
    crowded = [(len(name), name, count) for name, count in parents.items() if 2 * count > len(paths)]
    if not crowded:
        return ""
    _, name, count = max(crowded)
    return f"; {quote(name)} holds {count} of them, and setting it to ignore in features (--feature) frees them"
