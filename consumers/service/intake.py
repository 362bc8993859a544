"""A new request: checked whole, then applied, answered and appended to the journal."""

import collections
from typing import Any

from streamnb import InvalidSample
from streamnb._hosting import (
    check_classes,
    embed_of,
    event_fields_of,
    quote,
    tenant_key,
    unknown_fields,
    vectors_in,
)

from ..cases import Case, Event, LateLabel, Refusal
from ..errors import Rejected
from ..events.answers import answer_of, encode
from ..events.decoding import parse_json
from ..events.tenant_field import lacks_tenant
from ..tenants import tenant_path
from ..web.learning import MAX_EVENTS, Post, Refused
from .items import NUMBERS, new_ids
from .journal import Request, items_in
from .options import EVENTS, LABELS
from .review import ReviewQueue
from .session import Session


class Spoilt(Refused):
    """It was refused only after something had changed, so the session must be given up."""


class Intake:
    """It serves one request. `reply` raises `Refused`, and then nothing has changed unless that is `Spoilt`."""

    def __init__(self, post: Post, session: Session, review: ReviewQueue) -> None:
        self._post, self._session, self._review = post, session, review
        self._tenant_field = tenant_path(session.shard.model)
        self._spelt = session.spellings.mark()
        try:
            parsed = parse_json(post.body)
        except Rejected as error:
            raise Refused(400, error.detail) from None
        self._is_list = isinstance(parsed, list)
        self._items: list[Any] = parsed if self._is_list else [parsed]
        if (count := len(self._items)) > MAX_EVENTS:
            raise Refused(413, f"the list has {count} items; the limit is {MAX_EVENTS}")

    def reply(self) -> bytes:
        if not self._items:
            return b"[]"
        model = self._session.shard.model
        fields = self._session.engine.moments and event_fields_of(model)
        try:
            return self._take_labels() if self._post.has_labels else self._take_events()
        except Refused as error:
            self._session.spellings.take_back(self._spelt)
            # The first time that is read settles how later ones are.
            if fields and fields != event_fields_of(model):
                raise Spoilt(error.status, error.detail) from None
            raise

    def _refusal(self, place: int, cause: object, status: int = 422, kind: type[Refused] = Refused) -> Refused:
        item = f"{'label' if self._post.has_labels else 'event'} {place}: "
        return kind(status, f"{item if self._is_list else ''}{cause}")

    def _checked(self, cases: list[Any], places: list[int] | range) -> list[Any]:
        """Their labels must fit the classes so far, and each other."""
        by_tenant: dict[str | None, dict[Any, None]] = collections.defaultdict(dict)
        for place, case in zip(places, cases, strict=True):
            if type(case) is Refusal:
                raise self._refusal(place, case.error)
            if case.label is not None and case.label not in (labels := by_tenant[case.tenant]):
                if case.tenant is None and self._tenant_field:
                    raise self._refusal(place, lacks_tenant(self._tenant_field))
                labels[case.label] = None
                try:
                    check_classes(self._session.shard.model, labels, case.tenant)
                except InvalidSample as error:
                    raise self._refusal(place, error) from None
        return cases

    def _take_labels(self) -> bytes:
        session, engine, first = self._session, self._session.engine, self._session.applied
        preparer, outcome, cases = engine.preparer, session.outcome, []
        for place, item in enumerate(self._items):
            try:
                record = session.items.label(item, first + place, session.now)
            except Rejected as error:
                raise self._refusal(place, error) from None
            cases.append(preparer.prepare(LABELS, record, preparer.labels))
        labels: list[LateLabel] = self._checked(cases, range(len(cases)))
        session.policy.look_up(labels)
        replies, rejects = [], len(outcome.rejects)
        for place, late in enumerate(labels):
            try:
                result = engine.take_label(late, outcome)
            except InvalidSample as error:
                raise self._refusal(place, error, kind=Spoilt) from None
            if len(outcome.rejects) > rejects:
                raise self._refusal(place, outcome.rejects[-1].detail, kind=Spoilt)
            replies.append({"event_id": self._items[place]["event_id"], "outcome": result})
        self._review.note_labels(labels)
        unmatched = [at for at, reply in enumerate(replies, session.applied) if reply["outcome"] == "waiting"]
        self._record(labels, self._post.body, b"", [], unmatched)
        return self._encoded(replies)

    def _take_events(self) -> bytes:
        session, count = self._session, len(self._items)
        ids, places = new_ids(count), list(range(count))
        cases = self._prepared(self._items, places, ids)
        replies: list[Any] = [None] * count
        repeats = self._repeats(cases, replies)
        body = self._post.body
        if repeats or any(replies):
            # Only new events get offsets and are kept. Preparing took their fields apart, so they are read anew.
            places, items = [p for p in places if p not in repeats and not replies[p]], items_in(body)
            body = encode(items := [items[place] for place in places])
            session.spellings.take_back(self._spelt)
            cases = self._prepared(items, places, ids)
        events: list[Event] = self._checked(session.engine.preparer.staged(cases), places)
        if len(events) > 1 or session.engine.moments is not None:
            self._ask_model(events, places)
        answers = self._answers(events, places, ids)
        for place, answer in zip(places, answers, strict=True):
            replies[place] = answer
        for place, original in repeats.items():
            replies[place] = replies[original]
        reply = self._encoded(replies)
        if answers:
            self._review.note_events(events, session.outcome.answers[EVENTS])
            vectors = [vectors_in(event.features) for event in events] if embed_of(session.shard.model) else []
            self._record(events, body, reply if len(answers) == count else encode(answers), vectors, [])
        return reply

    def _prepared(self, items: list[Any], places: list[int], ids: list[str]) -> list[Case]:
        session, preparer = self._session, self._session.engine.preparer
        record_of, first, now, labels = session.items.event, session.applied, session.now, preparer.labels
        cases = [
            preparer.prepare(EVENTS, record_of(item, first + i, now, ids[places[i]]), labels)
            for i, item in enumerate(items)
        ]
        session.policy.look_up(cases)
        return cases

    def _repeats(self, cases: list[Case], replies: list[Any]) -> dict[int, int]:
        """Fill in the first reply to each event that is held. Returns where the list repeats itself, and what."""
        session, repeats, seen = self._session, {}, dict[bytes, int]()
        sent: list[bytes] = []
        for place, case in enumerate(cases):
            if type(case) is not Event or not case.names:
                continue
            if (original := seen.setdefault(case.names[0], place)) != place:
                repeats[place], held = original, None
            elif (held := session.held(case.names[0])) is None:
                if session.has_stale_label(case.names[0]):
                    cause = f"the id {quote(case.event_id)} is taken until a wait has passed since its last label"
                    raise self._refusal(place, cause, 409)
                continue
            sent = sent or list(map(encode, items_in(self._post.body)))
            if held is None:
                earlier = sent[original]
            else:
                earlier, reply = session.journal.event(held.offset)
                replies[place] = parse_json(reply)
            try:
                is_same = session.items.are_same(parse_json(earlier), parse_json(sent[place]))
            except RecursionError:
                raise self._refusal(place, "nested too deeply") from None
            if not is_same:
                cause = f"the id {quote(case.event_id)} belongs to another event; a label for that goes to /labels"
                raise self._refusal(place, cause, 409)
        return repeats

    def _ask_model(self, events: list[Event], places: list[int]) -> None:
        """Going back is slow, so the model reads them all before any counts."""
        answer = self._session.served.answer
        for place, event in zip(places, events, strict=True):
            try:
                answer(event.features)
            except InvalidSample as error:
                raise self._refusal(place, error) from None

    def _answers(self, events: list[Any], places: list[int], ids: list[str]) -> list[dict[str, Any]]:
        session, outcome, take = self._session, self._session.outcome, self._session.engine.take
        answers, rejects, answered = [], len(outcome.rejects), outcome.answered
        for place, event in zip(places, session.in_turn(events), strict=True):
            unknown = None
            if type(event) is Event and event.features.keys() != session.known_fields:
                unknown = unknown_fields(session.shard.model, event.features)
                # Looking costs more than answering, and events mostly have the same fields.
                session.known_fields = set(event.features) if not unknown and _is_flat(event.features) else None
            take(event, outcome)
            if len(outcome.rejects) > rejects:
                # An event that the model refuses to answer has changed nothing.
                is_spoilt = outcome.answered > answered or session.engine.moments is not None
                raise self._refusal(place, outcome.rejects.pop().detail, kind=Spoilt if is_spoilt else Refused)
            given = outcome.answers[EVENTS]
            event_id, extra = given.event_ids[-1], given.extras[-1] if given.extras else None
            answer = answer_of(given.guesses[-1], ids[place] if event_id is None else event_id, True, extra)
            if unknown:
                answer["unknown_fields"] = unknown
            answers.append(answer)
        return answers

    def _encoded(self, replies: list[Any]) -> bytes:
        return encode(replies if self._is_list else replies[0])

    def _record(
        self, cases: list[Any], body: bytes, replies: bytes, vectors: list[dict[str, bytes]], unmatched: list[int]
    ) -> None:
        session = self._session
        first, has_labels = session.applied, self._post.has_labels
        owners = [tenant_key(case.tenant) for case in cases] if self._tenant_field else []
        request = Request(
            first, first + len(cases), session.now, has_labels, body, replies, vectors, owners, unmatched=unmatched
        )
        session.journal.append(request)
        session.note_applied(request)


def _is_flat(features: dict[Any, Any]) -> bool:
    """Whether each key is a field with a value."""
    return all(type(value) in NUMBERS or (type(value) is str and value.strip()) for value in features.values())
