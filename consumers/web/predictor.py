"""From the body of a request to /predict to its answer."""

import dataclasses
from typing import Any

from starlette.exceptions import HTTPException

from streamnb import InvalidSample
from streamnb._hosting import Model, ServedModel, size_of, steady, unknown_fields, values_by_path

from ..decisions.decider import Decider
from ..engine.predicting import embed_events, prediction
from ..errors import Rejected
from ..events.answers import encode
from ..events.decoding import Event, as_event, parse_json
from ..events.reserved_fields import ReservedFields
from .learning import MAX_EVENTS

MAX_EXPLAINED_TERMS = 500_000
_EVENTS_A_LOCK = 16  # locking costs half as much as answering, but learning waits meanwhile


@dataclasses.dataclass
class Predictor:
    served: ServedModel
    fields: ReservedFields
    decider: Decider

    def answer(self, body: bytes, explain: bool) -> tuple[bytes, int]:
        """The JSON, and the number of events."""
        try:
            parsed = parse_json(body)
        except Rejected as error:
            raise HTTPException(400, error.detail) from None
        is_list = isinstance(parsed, list)
        values = parsed if is_list else [parsed]
        if len(values) > MAX_EVENTS:
            raise HTTPException(413, f"the list has {len(values)} events; the limit is {MAX_EVENTS}")
        model = self.served.model  # a replica may get another meanwhile, with another encoder
        if explain:
            _check_size(values, size_of(model)["classes"])
        embed_events(model, values)
        answers: list[bytes] = []
        step = 1 if explain else _EVENTS_A_LOCK
        try:
            for start in range(0, len(values), step):
                with steady(model) as view:
                    for value in values[start : start + step]:
                        answers.append(encode(self._answer_one(view, as_event(value), explain)))
        except (Rejected, InvalidSample) as error:
            raise HTTPException(422, f"event {len(answers)}: {error}" if is_list else str(error)) from None
        return b"[%b]" % b",".join(answers) if is_list else answers[0], len(answers)

    def _answer_one(self, model: Model, event: Event, explain: bool) -> dict[str, Any]:
        answer = prediction(event, model, self.fields, self.decider, explain)
        if unknown := unknown_fields(model, event):
            answer["unknown_fields"] = unknown
        return answer


def _check_size(values: list[Any], classes: int) -> None:
    rows = sum(
        _rows(leaf) for value in values if isinstance(value, dict) for leaf in values_by_path(value).values()
    )
    if rows * classes > MAX_EXPLAINED_TERMS:
        raise HTTPException(
            413,
            f"too much to explain: {rows:,} fields and words for each of {classes:,} classes; "
            f"the limit is {MAX_EXPLAINED_TERMS:,} in all, so send fewer events at a time",
        )


def _rows(leaf: Any) -> int:
    """An explanation shows ten words of a text. The others cost little, but not nothing."""
    words = len(leaf.split()) if isinstance(leaf, str) else len(leaf) if isinstance(leaf, list) else 0
    return 1 + min(words, 10) + words // 20
