"""The answer to an event that is no part of the stream, as for `predict` and /predict. Nothing changes."""

from typing import Any

from streamnb._hosting import Model, ServedModel, add_vectors, embed_of, served_history

from ..cases import Event
from ..decisions.decider import Decider
from ..events.answers import answer_of, explanation_of
from ..events.reserved_fields import ReservedFields, peek
from ..records import ROWS, Record
from .answering import answer_to


def embed_events(model: Model, bodies: list[Any]) -> None:
    """This comes first, for a whole batch, and needs no lock."""
    if (embed := embed_of(model)) is not None:
        add_vectors(embed, [body for body in bodies if type(body) is dict])


def prediction(
    body: dict[Any, Any], model: Model, fields: ReservedFields, decider: Decider, explain: bool
) -> dict[str, Any]:
    """It leaves only the features in `body`. Raises `Rejected` or `InvalidSample`."""
    history = served_history(model)
    time = peek(body, fields.time_field) if history and fields.time_field else None
    event = Event(ROWS, Record(0, None, body), None, fields.strip(body), body, None)
    if history is not None:
        event.features = history.preview(body, time)
    answer = answer_to(event, ServedModel(model), decider.preview if decider.if_needed() else None, False)
    result = answer_of(answer.guess, event.event_id, fields.id_field is not None, answer.extra)
    if explain:
        result["explanation"] = explanation_of(model.explain_one(event.features))
    return result
