"""A covariance that can be trusted, from far fewer samples than it has entries. No unit or scale is assumed."""

import numpy as np

from ..arrays import Array, view
from .whitening import Whitening, block_of, diagonal_of

_TO_DIAGONAL = 0.5  # in samples for each dimension: how strongly correlations are shrunk to none
_TO_SPHERE = 8.0  # in samples: and variances to their median


def whitening_of(weights: Array, squares: Array, means: Array, spread: Array) -> Whitening:
    """From the moments that `Vectors` describes."""
    width, held = means.shape[1], weights > 0
    diagonal, shares, means = diagonal_of(width), weights[held] / weights.sum(), means[held]
    noises = np.clip(squares[held] / weights[held] / weights[held], 1e-9, 1)  # one over each class's samples
    freedom = float((shares * (1 - noises)).sum())  # Bessel's correction: the spread is about fitted means
    samples = freedom / float((shares * shares * noises).sum())
    covariance = spread / freedom if freedom > 1e-9 else np.zeros_like(spread)

    # From one of the means, so that a constant dimension's origin is exact.
    origin = means[0] + (means - means[0]).mean(axis=0)
    between = ((means - origin) ** 2).mean(axis=0)
    variances = _evened(covariance[diagonal].clip(0) + between / (samples + 1), samples)
    prior = _TO_DIAGONAL * block_of(width)
    shrunk = prior / (prior + samples)
    covariance *= 1 - shrunk
    covariance[diagonal] += shrunk * variances
    whitening = Whitening(origin, covariance)
    whitening.factorise(view(shrunk * variances))
    return whitening


def _evened(variances: Array, samples: float) -> Array:
    """Drawn toward their median, on a log scale. A dimension that has not varied gets the median itself."""
    varying = variances[variances > max(1e-24 * variances.max(), 1e-250)]
    median = np.median(varying) if len(varying) else 1.0
    ratios = np.where(variances > 1e-12 * median, variances / median, 1.0)
    evened: Array = median * ratios ** (samples / (samples + _TO_SPHERE))
    return evened
