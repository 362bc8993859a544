# cython: boundscheck=True, wraparound=True
"""An event's answer: the same for a topic, a file and a request."""

from collections.abc import Callable
from typing import Any

import cython

from streamnb._hosting import Guess, Model, has_evidence

from ..cases import Answer, Event
from ..decisions.decider import BARRED

if not cython.compiled:
    from streamnb._hosting import ServedModel

# What an answer gains: a `Decider`'s `decide` for the stream's next event, or its `preview` for any other.
Decide = Callable[[Model, dict[Any, Any], Guess], dict[str, Any]]


def answer_to(event: Event, served: ServedModel, decide: Decide | None, waits: bool) -> Answer:
    """Raises `InvalidSample` before anything has changed. `waits` says that its label may come later."""
    if waits:
        guess, memo = served.answer_and_memo(event.features)
    else:
        guess, memo = served.answer(event.features), None
    answer = Answer(guess, None, memo)
    if decide is not None:
        answer.extra = extra = decide(served.model, event.features, guess)
        answer.acted = extra.get("act")
        is_barred = extra.pop(BARRED, False)
        answer.had_evidence = answer.acted is not False or (
            not is_barred and has_evidence(served.model, event.features)
        )
    return answer
