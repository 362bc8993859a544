"""The models with arcs between fields."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.network.layout import Search
from .._core.network.network import Network
from .._core.settings import Settings
from .._core.values import label_text
from .base import Model
from .classic import HalfLife


class _NetworkModel(Model):
    _core: Network
    _search: ClassVar[Search]

    def __init__(
        self,
        *,
        features: Mapping[Any, str] | None = None,
        max_parents: int = 2,
        alpha: float = 1.0,
        half_life: HalfLife = None,
        max_tokens: int = 1_000_000,
        max_fields: int = 10_000,
        max_classes: int = 1_000,
    ) -> None:
        self._start(locals())

    def _new_core(self, arguments: dict[str, Any]) -> Network:
        return Network(Settings(**arguments), self._search)

    @property
    def structure(self) -> dict[Any, tuple[Any, ...]]:
        """Each field of the network, and its parents. Fields with only a naive term are left out."""
        with self._core.lock:
            return self._core.layout.structure()

    def _summary_extras(self) -> dict[str, Any]:
        named = {label_text(field): list(map(label_text, parents)) for field, parents in self.structure.items()}
        return {"structure": named}


class TAN(_NetworkModel, kind="tan"):
    """Tree-augmented naive Bayes: each field depends on the class and on one other field.

    The tree is a maximum spanning tree over class-conditional mutual information. Events are read as by
    `NaiveBayes`, whose parameters these are, but numbers are binned.
    """

    _search = "tree"

    def __init__(
        self,
        *,
        features: Mapping[Any, str] | None = None,
        alpha: float = 1.0,
        half_life: HalfLife = None,
        max_tokens: int = 1_000_000,
        max_fields: int = 10_000,
        max_classes: int = 1_000,
    ) -> None:
        self._start(locals())


class BAN(_NetworkModel, kind="ban"):
    """Like `TAN`, but each field depends on the class and on up to `max_parents` other fields."""

    _search = "k-dependence"


class GBN(_NetworkModel, kind="gbn"):
    """A general Bayesian network, found by its BDeu score, with up to `max_parents` parents for each node.

    The class is an ordinary node, "<class>" in `structure`, and is predicted from its Markov blanket.
    """

    _search = "general"
