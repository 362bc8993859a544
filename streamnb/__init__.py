"""Naive Bayes that learns from a stream."""

from ._classic import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB, NaiveBayes
from ._errors import InvalidSample, SnapshotError
from ._explanation import Explanation
from ._model import from_bytes, load

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "Explanation",
    "GaussianNB",
    "InvalidSample",
    "MultinomialNB",
    "NaiveBayes",
    "SnapshotError",
    "from_bytes",
    "load",
]
