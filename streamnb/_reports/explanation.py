"""Why a model scored a sample as it did."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.learner import Learner
from .._core.reading.values import label_text
from .._errors import printable

_TOKENS_KEPT = 10
_ROWS_SHOWN = 20
_CLASSES_SHOWN = 5

Scores = dict[Any, float]


@dataclasses.dataclass(frozen=True)
class Explanation:
    """`prior[c]` plus every `evidence[field][c]` is the joint log-likelihood of class c.

    `tokens[field][token][c]` is the part of a field's evidence that comes from each of its strongest
    tokens. Fields and tokens are ranked by how far they separate the two leading classes.
    """

    prediction: Any
    probabilities: Scores
    prior: Scores
    evidence: dict[Any, Scores]
    tokens: dict[Any, dict[Any, Scores]]

    def __str__(self) -> str:
        if not self.prior:
            return "The model has learnt nothing yet."
        classes = sorted(self.prior, key=lambda c: -self.probabilities[c])[:_CLASSES_SHOWN]

        def row(name: str, scores: Scores) -> list[str]:
            return [name, *(f"{scores[c]:.3f}" for c in classes)]

        rows = [["", *(printable(label_text(c)) for c in classes)]]
        rows += [row("probability", self.probabilities), row("log prior", self.prior)]
        for field, scores in list(self.evidence.items())[:_ROWS_SHOWN]:
            rows.append(row(printable(field), scores))
            rows += [row(f"  {printable(token)}", part) for token, part in self.tokens.get(field, {}).items()]
        if rest := list(self.evidence.values())[_ROWS_SHOWN:]:
            rows.append(row(f"{len(rest)} more", {c: sum(scores[c] for scores in rest) for c in classes}))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows
        )


def explain(core: Learner, x: Any) -> Explanation:
    with core.lock:
        probabilities = core.scores(x, True)
        prior, evidence, tokens = core.terms(x)
        slots = dict(zip(probabilities, core.classes.known_slots(), strict=True))
    leaders = sorted(probabilities, key=lambda c: -probabilities[c])[:2]

    def by_class(term: Array) -> Scores:
        return {label: float(term[slot]) for label, slot in slots.items()}

    def gap(term: Array) -> float:
        difference = abs(float(term[slots[leaders[0]]]) - float(term[slots[leaders[-1]]]))
        return 0.0 if math.isnan(difference) else difference

    def ranked(terms: dict[Any, Array]) -> Iterable[tuple[Any, Scores]]:
        return [(name, by_class(terms[name])) for name in sorted(terms, key=lambda name: -gap(terms[name]))]

    if not leaders:
        return Explanation(None, {}, {}, {}, {})
    return Explanation(
        prediction=leaders[0],
        probabilities=probabilities,
        prior=by_class(np.asarray(prior)),
        evidence=dict(ranked(evidence)),
        tokens={field: dict(list(ranked(parts))[:_TOKENS_KEPT]) for field, parts in tokens.items()},
    )
