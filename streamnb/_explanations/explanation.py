"""Why a model scored a sample as it did."""

import dataclasses
import html
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array
from .._core.learner import Learner
from .._core.values import label_text
from .._errors import printable
from .unused import unused_fields

_TOKENS_KEPT = 10
_OTHER_WORDS = "(other words)"
_ROWS_SHOWN = 20
_CLASSES_SHOWN = 5
_LONGEST_BAR_EM = 8
_UNTAUGHT = "The model has learnt nothing yet."

Scores = dict[Any, float]


@dataclasses.dataclass(frozen=True)
class Explanation:
    """`prior[c]` plus every `evidence[field][c]` is the joint log-likelihood of class c.

    `tokens[field][token][c]` is a token's part of its field's evidence, and the parts add up to that. Past ten,
    the weakest share one row. Fields and tokens are ranked by how far they separate the two leading classes.
    `unused[field]` says why a field of the sample gave no evidence.
    """

    __module__ = "streamnb"

    prediction: Any
    probabilities: Scores
    prior: Scores
    evidence: dict[Any, Scores]
    tokens: dict[Any, dict[Any, Scores]]
    unused: dict[Any, str] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        if not self.prior:
            return _UNTAUGHT
        classes, rows = self._table()
        lines = [["", *(printable(label_text(c)) for c in classes)]]
        lines += [["  " * row.is_token + row.name, *(f"{row.scores[c]:.3f}" for c in classes)] for row in rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ["  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in lines]
        return "\n".join(table + self._notes())

    def _repr_html_(self) -> str:
        """For notebooks: the same table, with a bar for how far each row favours the prediction or its rival."""
        if not self.prior:
            return f"<p>{_UNTAUGHT}</p>"
        classes, (probabilities, *terms) = self._table()
        names = [html.escape(printable(label_text(c))) for c in classes]
        leads = [row.scores[classes[0]] - row.scores[classes[:2][-1]] for row in terms]
        longest = max((abs(lead) for lead in leads if math.isfinite(lead)), default=0.0) or 1.0

        def line(row: _Row, bar: str) -> str:
            style = "text-align:left" + ";padding-left:2em;font-weight:normal" * row.is_token
            cells = "".join(f'<td style="text-align:right">{row.scores[c]:.3f}</td>' for c in classes)
            return f'<tr><th style="{style}">{html.escape(row.name)}</th>{cells}{bar}</tr>'

        head = "".join(f"<th>{name}</th>" for name in ["", *names])
        if len(names) > 1:
            head += f'<th style="text-align:right">← {names[1]}</th><th style="text-align:left">{names[0]} →</th>'
        bars = [_bar(lead / longest) if len(names) > 1 else "" for lead in leads]
        body = line(probabilities, "") + "".join(map(line, terms, bars))
        notes = "".join(f"<div>{html.escape(note)}</div>" for note in self._notes())
        return f"<div><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{notes}</div>"

    def _notes(self) -> list[str]:
        notes = [f"no evidence: {printable(field)} ({why})" for field, why in self.unused.items()]
        return notes[:_ROWS_SHOWN] + ["no evidence: more fields"] * (len(notes) > _ROWS_SHOWN)

    def _table(self) -> tuple[list[Any], list["_Row"]]:
        """The likeliest classes, and the rows to show of them."""
        classes = sorted(self.probabilities, key=lambda c: -self.probabilities[c])[:_CLASSES_SHOWN]
        rows = [_Row("probability", self.probabilities), _Row("log prior", self.prior)]
        for field, scores in list(self.evidence.items())[:_ROWS_SHOWN]:
            rows.append(_Row(printable(field), scores))
            rows += [_Row(printable(token), part, True) for token, part in self.tokens.get(field, {}).items()]
        if rest := list(self.evidence.values())[_ROWS_SHOWN:]:
            rows.append(_Row(f"{len(rest)} more", {c: sum(scores[c] for scores in rest) for c in classes}))
        return classes, rows


class _Row(NamedTuple):
    name: str
    scores: Scores
    is_token: bool = False


def _bar(share: float) -> str:
    """Two cells: a bar grows leftwards in the first, or rightwards in the second."""
    width = 0.0 if math.isnan(share) else min(abs(share), 1.0) * _LONGEST_BAR_EM
    look = "background:#0072b2" if share > 0 else "background:#e69f00;margin-left:auto"
    bar = f'<div style="height:0.8em;width:{width:.2f}em;{look}"></div>'
    left, right = ("", bar) if share > 0 else (bar, "")
    return f'<td style="padding-right:0">{left}</td><td style="padding-left:0">{right}</td>'


def explain(core: Learner, x: Any, history: Any) -> Explanation:
    shown: Callable[[Any], Any] = history._names_for(x) if history else lambda field: field
    with core.lock:
        probabilities = core.scores(x, True)
        prior, evidence, tokens = core.terms(x)
        unused = unused_fields(core, x, evidence)
        slots = dict(zip(probabilities, core.offered.known_slots(), strict=True))
    leaders = sorted(probabilities, key=lambda c: -probabilities[c])[:2]

    def by_class(term: Array) -> Scores:
        return {label: float(term[slot]) for label, slot in slots.items()}

    def gap(term: Array) -> float:
        difference = abs(float(term[slots[leaders[0]]]) - float(term[slots[leaders[-1]]]))
        return 0.0 if math.isnan(difference) else difference

    def ranked(terms: dict[Any, Array]) -> Iterable[tuple[Any, Scores]]:
        return [(name, by_class(terms[name])) for name in sorted(terms, key=lambda name: -gap(terms[name]))]

    def strongest(parts: dict[Any, Array]) -> dict[Any, Scores]:
        rows = list(ranked(parts))
        if len(rows) <= _TOKENS_KEPT:
            return dict(rows)
        kept, rest = rows[: _TOKENS_KEPT - 1], rows[_TOKENS_KEPT - 1 :]
        return dict(kept) | {_OTHER_WORDS: {c: sum(scores[c] for _, scores in rest) for c in slots}}

    if not leaders:
        return Explanation(None, {}, {}, {}, {})
    return Explanation(
        prediction=leaders[0],
        probabilities=probabilities,
        prior=by_class(np.asarray(prior)),
        evidence={shown(field): scores for field, scores in ranked(evidence)},
        tokens={shown(field): strongest(parts) for field, parts in tokens.items()},
        unused={shown(field): why for field, why in unused.items()},
    )
