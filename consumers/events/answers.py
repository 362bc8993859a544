# cython: boundscheck=True, wraparound=True
"""A prediction as JSON: the same form on a topic, on standard output and over HTTP."""

import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

import msgspec

from streamnb import Explanation
from streamnb._hosting import Guess, label_text

from ..outcome import Answers
from ..records import Message

_encode = msgspec.json.Encoder(enc_hook=str).encode


def encode(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:  # a decoder passed on half an emoji, which UTF-8 cannot hold
        text = json.dumps(msgspec.to_builtins(value, enc_hook=str, str_keys=True), ensure_ascii=False)
        return _encode(json.loads(text.encode(errors="replace")))  # once more, since JSON has no NaN


def answer_of(guess: Guess, event_id: Any, with_id: bool, extra: dict[str, Any] | None = None) -> dict[str, Any]:
    """`extra` is what decisions add."""
    answer: dict[str, Any] = {}
    _fill(answer, guess, event_id, with_id)
    return answer | extra if extra else answer


def no_answer(error: str, has_rule: bool) -> dict[str, Any]:
    """In the place of a row that was rejected, so that output lines match input rows."""
    return answer_of((None, {}), None, False, {"act": False} if has_rule else None) | {"error": error}


def _fill(answer: dict[str, Any], guess: Guess, event_id: Any, with_id: bool) -> None:
    answer["prediction"], answer["probabilities"] = guess
    if with_id:
        answer["event_id"] = event_id


def answers_in(answers: Answers, with_id: bool) -> Iterator[dict[str, Any]]:
    extras = answers.extras or itertools.repeat(None)
    return map(answer_of, answers.guesses, answers.event_ids, itertools.repeat(with_id), extras)


def prediction_records(answers: Answers, with_id: bool) -> list[Message]:
    prefix = f"{answers.partition}/"
    messages: list[Message] = []
    answer: dict[str, Any] = {"id": None}  # one for all, since it is encoded at once
    for i in range(len(answers.records)):
        record = answers.records[i]
        offset = record.offset
        answer["id"] = f"{prefix}{offset}"
        _fill(answer, answers.guesses[i], answers.event_ids[i], with_id)
        extra = answers.extras[i] if answers.extras else None
        messages.append((record.key, encode(answer | extra if extra else answer)))
    return messages


def largest(messages: list[Message]) -> int:
    """In bytes of key and value."""
    most = 0
    for key, value in messages:
        most = max(most, len(key or b"") + len(value or b""))
    return most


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
