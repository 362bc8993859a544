"""Measures of how well scores rank. Each takes the misses and the hits in each bin of scores."""

import decimal
from typing import Any

import numpy as np

from ..decisions.score import EDGES, ROUND_SCORES, bins_of, from_the_top

_TRADEOFF_SHARES = (
    np.array([1, 2, 3, 5, 7, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, *range(100, 1001, 25)]) / 1000
)
_ROUNDING_MAY_ADD = 0.002  # of the events that a threshold acts on
_LEAST_EVENTS_IN_POINT = 10


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def ranking(by_score: Any) -> dict[str, Any]:
    """Scores in one bin count as tied."""
    misses, hits = by_score.astype(float)
    misses_from, hits_from = from_the_top(misses), from_the_top(hits)
    precisions = hits_from / np.maximum(hits_from + misses_from, 1)
    return {
        "auc": ratio(float(misses @ (hits_from - hits / 2)), float(hits_from[0] * misses_from[0])),
        "average_precision": ratio(float(hits @ precisions), float(hits_from[0])),
    }


def coverage(by_score: Any) -> list[dict[str, Any]]:
    return _points(by_score, bins_of(ROUND_SCORES))


def tradeoff(by_score: Any, wanted: int) -> list[dict[str, Any]]:
    """Like `coverage`, but at thresholds that act on round shares, and with their recall of `wanted` events."""
    counts = by_score.sum(axis=0)
    acted, hits = from_the_top(counts), from_the_top(by_score[1])
    if not acted[0]:
        return []
    goals = np.maximum(_TRADEOFF_SHARES * acted[0], min(_LEAST_EVENTS_IN_POINT, acted[0]))
    bins = np.unique(np.searchsorted(-acted, -goals, "right") - 1)
    return [
        point | {"threshold": _rounded_edge(at, counts, acted[at]), "recall": ratio(int(hits[at]), wanted)}
        for at, point in zip(bins.tolist(), _points(by_score, bins), strict=True)
    ]


def _rounded_edge(at: int, counts: Any, acted: int) -> float:
    """The bin's lowest score, in few digits. The fuller the bin below, the less of it rounding may take in."""
    if at == 0 or acted == counts.sum():
        return 0.0
    edge = float(EDGES[at])
    lowest = edge - (edge - EDGES[at - 1]) * min(1, _ROUNDING_MAY_ADD * acted / max(counts[at - 1], 1e-9))
    rounded = (
        float(decimal.Context(digits, decimal.ROUND_DOWN).create_decimal(repr(edge))) for digits in range(1, 17)
    )
    return next((value for value in rounded if value > lowest), edge)


def _points(by_score: Any, bins: Any) -> list[dict[str, Any]]:
    misses, hits = from_the_top(by_score)[:, bins].tolist()
    total = int(by_score.sum())
    return [
        {"threshold": threshold, "share": ratio(missed + hit, total), "precision": ratio(hit, missed + hit)}
        for threshold, missed, hit in zip(EDGES[bins].tolist(), misses, hits, strict=True)
    ]
