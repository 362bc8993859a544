"""A prediction as JSON: the same form on a topic, on standard output and over HTTP."""

import itertools
import math
import operator
from collections.abc import Iterator
from typing import Any

import msgspec

from streamnb import Explanation
from streamnb._hosting import Guess, label_text

from ..outcome import Answers
from ..records import Message

_encoder = msgspec.json.Encoder(enc_hook=str)
_key_of = operator.itemgetter(1)
encode = _encoder.encode


class _Plain(msgspec.Struct, gc=False):
    id: str
    prediction: Any
    probabilities: dict[str, float]


def answer_of(guess: Guess, event_id: Any, with_id: bool, extra: dict[str, Any] | None = None) -> dict[str, Any]:
    """`extra` is what decisions add."""
    answer = {"prediction": guess[0], "probabilities": guess[1]}
    if with_id:
        answer["event_id"] = event_id
    return answer | extra if extra else answer


def answers_in(answers: Answers, with_id: bool) -> Iterator[dict[str, Any]]:
    extras = answers.extras or itertools.repeat(None)
    return map(answer_of, answers.guesses, answers.event_ids, itertools.repeat(with_id), extras)


def prediction_records(answers: Answers, with_id: bool) -> list[Message]:
    prefix = f"{answers.partition}/"
    if not with_id and not answers.extras:  # the usual case, which is worth its own loop
        records, guesses = answers.records, answers.guesses
        plain = [_Plain(f"{prefix}{r[0]}", guess[0], guess[1]) for r, guess in zip(records, guesses, strict=True)]
        return list(zip(map(_key_of, records), _encoder.encode_lines(plain).split(b"\n"), strict=False))
    return [
        (record[1], encode({"id": f"{prefix}{record[0]}", **answer}))
        for record, answer in zip(answers.records, answers_in(answers, with_id), strict=True)
    ]


def explanation_of(explanation: Explanation) -> dict[str, Any]:
    """An impossible class's term is null, as JSON has no infinity."""

    def scores(terms: dict[Any, float]) -> dict[str, float | None]:
        return {label_text(c): term if math.isfinite(term) else None for c, term in terms.items()}

    def table(terms: dict[Any, dict[Any, float]]) -> dict[str, Any]:
        return {label_text(name): scores(row) for name, row in terms.items()}

    return {
        "prior": scores(explanation.prior),
        "evidence": table(explanation.evidence),
        "tokens": {label_text(field): table(tokens) for field, tokens in explanation.tokens.items()},
        "unused": {label_text(field): why for field, why in explanation.unused.items()},
    }
