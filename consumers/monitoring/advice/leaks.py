"""Fields that give the label away."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from streamnb._hosting import quote

from .finding import Finding, leave_out

_TELLTALE_INFORMATION = 0.97
_TELLTALE_SAMPLES = 100
_SAMPLES_A_CLASS = 5
_TOLERATED_OVERLAP = 0.05


def leaks(summary: dict[str, Any]) -> Iterator[Finding]:
    """`information` alone is fooled by a few values, and by one class that lies far from all the others."""
    enough = min(_TELLTALE_SAMPLES, sum(summary["classes"].values()) / 2)
    weight_by_name: dict[str, float] = {}
    for field in summary["fields"]:
        weight_by_name[field["name"]] = weight_by_name.get(field["name"], 0.0) + _weight(field)
    for field in summary["fields"]:
        weight = _weight(field)
        if (
            field["information"] >= _TELLTALE_INFORMATION
            and weight >= max(enough, _SAMPLES_A_CLASS * len(field["by_class"]), weight_by_name[field["name"]] / 2)
            and _overlap(field) <= _TOLERATED_OVERLAP
        ):
            name = field["name"]
            yield Finding("leak", name, f"the field {quote(name)} gives the label away; {leave_out(name)}")


def _weight(field: dict[str, Any]) -> float:
    return math.fsum(part["weight"] for part in field["by_class"].values())


def _overlap(field: dict[str, Any]) -> float:
    """About the share of a number's values that lie on a neighbouring class's side."""
    parts = sorted((part for part in field["by_class"].values() if "sd" in part), key=lambda part: part["mean"])
    strays = 0.0
    for low, high in itertools.pairwise(parts):
        gap, spread = high["mean"] - low["mean"], low["sd"] + high["sd"]
        beyond_midway = math.erfc(gap / spread / math.sqrt(2)) / 2 if spread else 0.5 * (gap == 0)
        strays += (low["weight"] + high["weight"]) * beyond_midway
    return strays / _weight(field)
