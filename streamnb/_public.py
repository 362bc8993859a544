"""The public names. Importing this also registers every kind of model."""

from ._classic import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB, NaiveBayes
from ._ensemble import BayesEnsemble
from ._errors import InvalidSample, SnapshotError
from ._explanation import Explanation
from ._model import from_bytes, load
from ._networks import BAN, GBN, TAN

__all__ = [
    "BAN",
    "GBN",
    "TAN",
    "BayesEnsemble",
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
