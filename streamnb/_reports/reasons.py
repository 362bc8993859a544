"""The few things in an event that speak most for a class."""

import heapq
from collections.abc import Iterator, Mapping
from typing import Any

from .._core.columns.bernoulli import ABSENT_TOKENS
from .._core.reading.paths import values_by_path
from .._core.values import MAX_TEXT, label_text
from .._core.weighing.credit import ANY_VALUE, NEW_WORDS
from .._models.base import Model

_NO_WORDS = {NEW_WORDS, ABSENT_TOKENS}  # rows that do not stand for the field's value


def reasons_for(model: Model, x: Any, probabilities: Mapping[str, float], name: str, most: int) -> list[Any]:
    """Up to `most` fields or words that add log odds for the class `name` against the strongest other one."""
    if name not in probabilities or len(probabilities) < 2:
        return []
    core = model._core
    with core.lock:
        prior, evidence, tokens = core.terms(x)
        slots = {core.offered.names[slot]: slot for slot in core.offered.known_slots()}
        fields, reader = core.main_engine().fields, core.main_engine().reader.vectors
        vectors = [path for path in evidence if reader is not None and reader.has(fields.at(path))]
    if name not in slots or len(slots) < 2:  # another thread has changed the classes
        return []
    # Not by probability: those of all other classes may have rounded to zero.
    totals = sum(evidence.values(), prior).tolist()
    own, rival = slots.pop(name), max(slots.values(), key=totals.__getitem__)
    values = values_by_path(x, fields.rules) | dict.fromkeys(vectors)  # whose numbers tell a person nothing

    def candidates() -> Iterator[tuple[float, Any, Any]]:
        for path, term in evidence.items():
            value, parts = values.get(path), tokens.get(path, {})
            is_one_thing = not isinstance(value, list) and not (isinstance(value, str) and len(value.split()) > 1)
            own_rows = parts.keys() - {ANY_VALUE}
            if parts and (len(own_rows) != 1 or own_rows & _NO_WORDS or value is None or not is_one_thing):
                learnt = (token for token in parts if token != NEW_WORDS)
                yield from (
                    (float(parts[token][own]) - float(parts[token][rival]), path, token) for token in learnt
                )
            else:
                yield float(term[own]) - float(term[rival]), path, _short(value)

    strongest = heapq.nlargest(most, (found for found in candidates() if found[0] > 0), key=lambda found: found[0])
    shown = model._history._names_for(x) if model._history else str
    return [
        {"field": shown(label_text(path)), "value": value, "weight": weight} for weight, path, value in strongest
    ]


def _short(value: Any) -> Any:
    return value[:MAX_TEXT] if isinstance(value, str | list) else value
