"""Measures of how well scores rank. Each takes the misses and the hits in each bin of scores."""

from typing import Any

import numpy as np

from ..decisions.score import EDGES, LADDER, bins_of, from_the_top

_TRADEOFF_SHARES = np.concatenate([np.geomspace(0.002, 0.1, 20, endpoint=False), np.linspace(0.1, 1, 37)])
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
    return _points(by_score, bins_of(LADDER))


def tradeoff(by_score: Any) -> list[dict[str, Any]]:
    """Like `coverage`, but at thresholds that spread the shares evenly enough to draw."""
    acted = from_the_top(by_score.sum(axis=0))
    wanted = np.maximum(_TRADEOFF_SHARES * acted[0], min(_LEAST_EVENTS_IN_POINT, acted[0]))
    return _points(by_score, np.unique(np.searchsorted(-acted, -wanted, "right") - 1)) if acted[0] else []


def _points(by_score: Any, bins: Any) -> list[dict[str, Any]]:
    misses, hits = from_the_top(by_score)[:, bins].tolist()
    total = int(by_score.sum())
    return [
        {"threshold": threshold, "share": ratio(missed + hit, total), "precision": ratio(hit, missed + hit)}
        for threshold, missed, hit in zip(EDGES[bins].tolist(), misses, hits, strict=True)
    ]
