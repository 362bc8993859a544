"""A tenant's scores as a prior and evidence by field, from the shared model's terms and the tenant's own."""

from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.learner import Terms
from .._core.reading.prose import Prose
from .._core.weighing.credit import Parts, add_parts, credited, shrunk_to
from .learner import TenantLearner
from .terms import TERM_KINDS

_KINDS = {kind.name: index for index, kind in enumerate(TERM_KINDS)}
_EXPLAINED_WORDS = 2000
# As in weighing/matrix.py and keys.py, whose constants are C's.
_CLIP, _STEM_LETTERS = 8.0, 4


def explained(core: TenantLearner, x: Any) -> Terms:
    """What belongs to no field is in the prior: the tenant's habits, and its latest labels."""
    prior, evidence, tokens = core.shared.terms(x)
    scores = core.scores_by_slot(x)
    sources, scale = _sources(core), 1.0
    if core.is_weighed and evidence:
        totals = sum(evidence.values(), prior)
        scale = (
            sum(core.matrix.weight(term) for term in range(2)) * _CLIP / np.maximum(totals.max() - totals, _CLIP)
        )
    top = np.asarray(core.offer.everyones.scores)[: len(prior)].argmax() if len(prior) else 0

    def ours(term: Array) -> Array:
        moved: Array = (scale * (term - term[top]))[sources]
        return moved

    evidence = {path: ours(term) for path, term in evidence.items()}
    theirs = {path: {token: ours(part) for token, part in parts.items()} for path, parts in tokens.items()}
    own = _own_terms(core, evidence) if core.is_weighed else {}
    return scores - sum(evidence.values(), 0.0), evidence, credited(evidence, [theirs, own])


def _sources(core: TenantLearner) -> Array:
    """For each class on offer, the shared class whose evidence counts for it: its own, or the likeliest one's."""
    offer = core.offer
    size, shared = offer.classes.size, offer.everyones.size
    sources = np.arange(size)
    is_own = sources >= shared
    if core.is_weighed:
        is_own |= np.asarray(offer.habits)[:size] > np.asarray(offer.shared)[:size]
    sources[is_own] = np.asarray(offer.everyones.scores)[:shared].argmax() if shared else 0
    return sources


def _own_terms(core: TenantLearner, evidence: dict[Any, Array]) -> dict[Any, Parts]:
    """Adds them to `evidence`, and returns each word's part."""
    matrix, sample, entries = core.matrix, core.lead.reader.sample, core.own.entries
    kinds, places = (np.asarray(values)[: entries.size] for values in (entries.kinds, entries.places))
    found: dict[Any, Parts] = {}
    for term, part in core.own.weighted_terms():
        if (place := matrix.places[term]) < 0:
            continue
        path = sample.fields[place].path
        evidence[path] = evidence.get(path, 0.0) + part
        if matrix.kinds[term] == _KINDS["own words"]:
            own = np.flatnonzero((kinds == _KINDS["own words"]) & (places == place))[:_EXPLAINED_WORDS]
            tokens = [token for i in range(place, sample.size) for token in _tokens(sample, place, i)]
            rows: Parts = {}
            for token, i in zip(tokens, own, strict=False):
                if row := core.own.entry_scores(i):
                    add_parts(rows, [(token, np.array(row))])
            if rows:
                values = np.asarray(matrix.values)[term, : matrix.width]
                add_parts(found.setdefault(path, {}), shrunk_to(values, rows, matrix.weight(term)))
    return found


def _tokens(sample: Any, place: int, i: int) -> list[Any]:
    item = sample.items[i]
    if sample.fields[i] is not sample.fields[place] or item is None or type(item) is bytes:  # or a vector
        return []
    if isinstance(item, Prose):  # a stem's evidence goes to its word
        return [word for word in item.words for _ in range(1 + (len(word) >= _STEM_LETTERS))]
    return item if type(item) is list else [item]
