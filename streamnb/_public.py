"""The public names. Importing this also registers every kind of model."""

from ._errors import InvalidSample, SnapshotError
from ._explanations.explanation import Explanation
from ._models.base import from_bytes, load
from ._models.calibrated import CalibratedNB
from ._models.classic import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB, NaiveBayes
from ._models.embed import Embed
from ._models.ensemble import BayesEnsemble
from ._models.history import History
from ._models.networks import BAN, GBN, TAN

__all__ = [
    "BAN",
    "GBN",
    "TAN",
    "BayesEnsemble",
    "BernoulliNB",
    "CalibratedNB",
    "CategoricalNB",
    "ComplementNB",
    "Embed",
    "Explanation",
    "GaussianNB",
    "History",
    "InvalidSample",
    "MultinomialNB",
    "NaiveBayes",
    "SnapshotError",
    "from_bytes",
    "load",
]
