"""A prediction as JSON: the same form on a topic, on standard output and over HTTP."""

import math
from typing import Any

import msgspec

from streamnb import Explanation
from streamnb._hosting import Guess, label_text

from ..outcome import Answers
from ..records import Message

encode = msgspec.json.Encoder(enc_hook=str).encode


def answer_of(guess: Guess, event_id: Any, with_id: bool) -> dict[str, Any]:
    answer = {"prediction": guess[0], "probabilities": guess[1]}
    if with_id:
        answer["event_id"] = event_id
    return answer


def prediction_records(answers: Answers, with_id: bool) -> list[Message]:
    prefix = f"{answers.partition}/"
    return [
        (record[1], encode({"id": f"{prefix}{record[0]}", **answer_of(guess, event_id, with_id)}))
        for record, guess, event_id in zip(answers.records, answers.guesses, answers.event_ids, strict=True)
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
    }
