"""Several candidates' reports, measure by measure."""

from collections.abc import Callable
from typing import Any

# The name, the way to the figure in a report, its format, and what picks the best.
_MEASURES: list[tuple[str, tuple[str, ...], str, Callable[[list[float]], float] | None]] = [
    ("acted share", ("acted", "share"), ".1%", None),
    ("acted precision", ("acted", "precision"), ".1%", max),
    ("acted recall", ("acted", "recall"), ".1%", max),
    ("unfamiliar share", ("unfamiliar_share",), ".1%", None),
    ("average precision", ("focus", "average_precision"), ".3f", max),
    ("AUC", ("auc",), ".3f", max),
    ("precision", ("focus", "precision"), ".1%", max),
    ("recall", ("focus", "recall"), ".1%", max),
    ("accuracy", ("accuracy",), ".1%", max),
    ("macro F1", ("macro_f1",), ".3f", max),
    ("log loss", ("log_loss",), ".3f", min),
    ("calibration error", ("calibration_error",), ".3f", min),
    ("rejected", ("rejected",), ",", None),
    ("seconds", ("seconds",), ".1f", None),
]


def compared(reports: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each measure that applies: its `name`, the candidates' `texts`, and the indexes of the `best`."""
    measures = []
    for name, keys, form, pick in _MEASURES:
        values = [_at(report, keys) for report in reports]
        known = [value for value in values if value is not None]
        # With a rule, its own precision and recall are the ones that matter.
        is_replaced = name in ("precision", "recall") and "acted" in reports[0]
        if known and not is_replaced and (name != "rejected" or any(known)):
            texts = ["-" if value is None else format(value, form) for value in values]
            top = format(pick(known), form) if pick and len(set(texts)) > 1 else None
            measures.append(
                {"name": name, "texts": texts, "best": [i for i, text in enumerate(texts) if text == top]}
            )
    return measures


def best_of(reports: list[dict[str, Any]]) -> tuple[int, str]:
    """The index of the best candidate, and the measure that says so: one that no choice of threshold moves."""
    keys: tuple[str, ...]
    name, keys, sign = "average precision", ("focus", "average_precision"), 1
    if all(_at(report, keys) is None for report in reports):
        name, keys, sign = "log loss", ("log_loss",), -1
    # One that rejected many rows was judged on others, and perhaps on easier ones.
    enough = 0.9 * max(report["scored"] for report in reports)
    merits = {
        i: sign * value
        for i, report in enumerate(reports)
        if report["scored"] >= enough and (value := _at(report, keys)) is not None
    }
    return max(merits, key=merits.__getitem__, default=0), name


def _at(report: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        report = (report or {}).get(key)
    return report
