# cython: boundscheck=True, wraparound=True
"""The one way through: prepare a case, answer it, hand it to the label policy, and apply the lessons."""

import functools
from typing import Any

import cython

from streamnb import InvalidSample
from streamnb._hosting import label_text, tenant_key, without_vectors

from ..cases import Answer, Case, Change, Event, Forget, Labelled, LateLabel, Lesson, Refusal
from ..decisions.decider import Decider
from ..errors import Rejected
from ..events.tenant_field import lacks_tenant
from ..outcome import Outcome
from ..tenants import tenant_path, tenants_of
from .backlog import Backlog, HasTime
from .erasures import Erasures
from .policy import LabelPolicy
from .preparing import Preparer, refusal_of
from .stray_times import FOLLOWERS, StreamTime

if not cython.compiled:
    from streamnb._hosting import ServedModel, Teacher

    from .answering import answer_to
    from .policy import taught_at_once


class Engine:
    """One shard's. With no `policy`, no event waits. `moments` is given if events need a time.

    A host calls `run`; or, to take several partitions in the order of time, `next_case`, `end_waits` and `take`.
    """

    def __init__(
        self,
        preparer: Preparer,
        served: ServedModel,
        teacher: Teacher,
        decider: Decider | None,
        policy: LabelPolicy | None,
        moments: StreamTime | None,
    ) -> None:
        self.preparer = preparer
        self.policy = policy
        self.moments = moments
        self._served = served
        self._teacher = teacher
        self._history: Any = preparer.history
        self._decider = decider
        self._decide = None if decider is None else decider.decide
        self._tenant_field = tenant_path(served.model)
        self.last_label: Any = None
        self.erasures: Erasures | None = None  # from a host that can forget tenants

    def run(self, backlog: Backlog, outcome: Outcome, has_time: HasTime | None, spare: int) -> None:
        """Take all but the last `spare` of its records, while there is time."""
        done = 0
        try:
            while len(backlog.cases) + len(backlog.records) > spare:
                self.take(self.next_case(backlog, has_time), outcome)
                backlog.cases.popleft()
                done += 1
                # Once the first few have been quick, the clock need not be read for each.
                if has_time is not None and (done < 16 or done % 16 == 0) and not has_time():
                    break
        finally:
            outcome.records[backlog.partition.topic] += done

    def next_case(self, backlog: Backlog, has_time: HasTime | None) -> Case:
        """Its first, with a stray time put right. It stays in the backlog."""
        if not backlog.cases:
            self.preparer.fill(backlog, self.preparer.batch, has_time)
            if self.policy is not None:
                self.policy.look_up(backlog.cases)
        case = backlog.cases[0]
        if self.moments is not None:
            if type(case) is Change:
                case.before = case.before if type(self._on_time(case.before, backlog)) is Event else None
                case.after = self._on_time(case.after, backlog)
            else:
                case = backlog.cases[0] = self._on_time(case, backlog)
        return case

    def _on_time(self, case: Any, backlog: Backlog) -> Any:
        moments = self.moments
        assert moments is not None
        if type(case) is Event and case.moment is not None and not moments.follows_on(case.moment):
            try:
                case.moment = moments.judge(case, case.moment, functools.partial(self.moments_ahead, backlog))
            except Rejected as error:
                return refusal_of(case, error)
        return case

    def moments_ahead(self, backlog: Backlog) -> list[float]:
        self.preparer.fill(backlog, FOLLOWERS + 1 - len(backlog.cases), None)
        ahead = list(backlog.cases)[1 : FOLLOWERS + 1]
        return [case.moment for case in ahead if type(case) is Event and case.moment is not None]

    def take(self, case: Case, outcome: Outcome) -> None:
        try:
            if self._tenant_field is not None and self._teaches_nothing(case):
                self._only_answer(case, outcome)
            elif type(case) is Event:
                self._take_event(case, outcome)
            elif type(case) is LateLabel:
                self.take_label(case, outcome)
            elif type(case) is Change:
                self._take_change(case, outcome)
            elif type(case) is Refusal:
                outcome.reject(case, case.error)
            elif type(case) is Forget and self.erasures is not None:
                self.erasures.bar(case)
                self.forget(tenant_key(case.tenant), case.tenant, outcome)
            else:
                outcome.skipped += 1
        except InvalidSample as error:
            outcome.reject(case, error)

    def _teaches_nothing(self, case: Case) -> bool:
        """It names no tenant, or was written before its tenant was forgotten."""
        if not isinstance(case, Labelled):
            return False
        return case.tenant is None or (self.erasures is not None and self.erasures.bars(case))

    def _only_answer(self, case: Any, outcome: Outcome) -> None:
        if type(case) is Event:
            answer = answer_to(case, self._served, self._decide, False)
            outcome.add_answer(case, answer)
            if case.tenant is None and self.policy is not None:
                self.policy.on_event(case, answer)
        if case.tenant is not None:
            outcome.skipped += 1
        elif case.label is not None:
            outcome.answered_rejects += 1
            raise lacks_tenant(str(self._tenant_field))

    def forget(self, owner: int, name: str | None, outcome: Outcome) -> int:
        """A replay knows a tenant by its key alone. Returns how many of its events were waiting."""
        assert self.erasures is not None
        name = name or next((other for other in tenants_of(self._served.model) if tenant_key(other) == owner), None)
        if name is not None:
            self._teacher.forget_tenant(name)
        if self._history is not None:
            self._history.forget(owner)
        self.erasures.has_new = True
        outcome.forgotten.append(name)
        return 0 if self.policy is None else self.policy.forget(owner)

    def _take_event(self, event: Event, outcome: Outcome) -> None:
        policy = self.policy
        self._check_label(event)
        numbers = None
        if event.past is not None:
            self._take_time(event)
            numbers = self._history.add_fields(event.past, event.features)
        waits = policy is not None and (event.label is None or policy.learns_at_end)
        answer = answer_to(event, self._served, self._decide, waits)
        answer.last_label = self.last_label
        if policy is None and event.label is not None:
            self._apply(taught_at_once(event, answer), outcome)
        if event.past is not None:  # it has been answered, whatever becomes of its label
            self._history.learn(event.past, numbers, event.label if policy is None else None)
        if policy is not None:
            self._apply_all(policy.on_event(event, answer), outcome)
        outcome.skipped_labels += event.is_skipped
        outcome.add_answer(event, answer)

    def _take_time(self, event: Event) -> None:
        """Every event has a time for the history. A model that counts samples must not be given one."""
        assert event.past is not None and event.moment is not None
        event.past.time = event.moment
        if not self._history.model_takes_time:
            event.moment = None

    def take_label(self, late: LateLabel, outcome: Outcome) -> str:
        """Returns the label's outcome, or raises `InvalidSample` with nothing changed."""
        assert self.policy is not None
        self._check_label(late)
        result, lessons = self.policy.on_label(late)
        outcome.skipped_labels += late.is_skipped
        self._apply_all(lessons, outcome)
        return result

    def _check_label(self, case: Labelled) -> None:
        """Whether a label can become a class depends on the classes so far, so a refusal has to be remembered."""
        try:
            if self._class_now(case) is not None:
                self._teacher.check_label(case.label, case.tenant)
        except InvalidSample:
            if self.policy is not None:
                self.policy.close(case, False)
            raise

    def _class_now(self, case: Labelled) -> Any:
        """The class may have got another spelling since the case was prepared."""
        if type(case.label) is str:
            case.label = self.preparer.labels.spellings.class_of(case.label, False, case.tenant)
        return case.label

    def end_waits(self, now: int, outcome: Outcome, has_time: HasTime | None) -> bool:
        """Returns whether all that ended by then are done. It stops only between two timestamps."""
        policy = self.policy
        assert policy is not None
        while True:
            has_moved = policy.join.advance(now)
            if not policy.join.has_due(now):
                return True
            if has_moved and has_time is not None and not has_time():
                return False
            self._apply_all(policy.on_tick(), outcome)

    def restore(self, case: Case) -> None:
        """Hold a record again that was taken before the checkpoint, as it was held then."""
        assert self.policy is not None
        if case.tenant is not None and self._teaches_nothing(case):
            return
        if type(case) is LateLabel:
            self.policy.restore_label(case)
        elif type(case) is Event:
            if self.moments is not None and case.moment is not None:
                case.moment = self.moments.again(case, case.moment)
            if case.past is not None:  # the history has it already, and the fields that it was given are lost
                self._take_time(case)
            if (answer := self._answer_now(case)) is not None:
                self.policy.restore_event(case, answer)

    def _answer_now(self, event: Event) -> Answer | None:
        try:
            return answer_to(event, self._served, None, False)
        except InvalidSample:
            return None

    def _take_change(self, change: Change, outcome: Outcome) -> None:
        """The model ends as if it had learnt the table's rows as they are now, less those that it rejects."""
        before, after = change.before, change.after
        if before is not None and self._tenant_field is not None and before.tenant is None:
            before = None  # it was refused when it was new
        was_learnt = before is not None and self._class_now(before) is not None
        if type(after) is Event:
            self._class_now(after)
        if before is not None and was_learnt:
            if type(after) is Event and _is_same(before, after):
                return
            self._unlearn_row(before, outcome)
        if type(after) is Refusal:
            outcome.reject(change, after.error)
        elif type(after) is Event and after.label is not None and was_learnt:
            self._teacher.learn(after.features, after.label, after.moment, None)
        elif type(after) is Event and after.label is not None:
            # The answer to the new row is not kept, so its first label scores the row as it was until then.
            self._apply(taught_at_once(after, None if before is None else self._answer_now(before)), outcome)

    def _unlearn_row(self, row: Event, outcome: Outcome) -> None:
        try:
            self._apply(Lesson(row, None, row.label, None), outcome)
        except InvalidSample as error:
            if self._answer_now(row) is not None:  # or else the model refused it when it was new, as it said then
                cause = f"the old row was never learnt; to follow the table, start from a snapshot of it ({error})"
                outcome.reject(row, InvalidSample(cause))

    def _apply_all(self, lessons: list[Lesson], outcome: Outcome) -> None:
        """A lesson that the model refuses is a reject of its event, whenever that was answered."""
        for lesson in lessons:
            try:
                if self.preparer.labels.has_dropped:
                    self._leave_out_dropped(lesson)
                self._apply(lesson, outcome)
            except (InvalidSample, Rejected) as error:
                assert self.policy is not None and lesson.event is not None
                self.policy.close(lesson.event, lesson.outcome == "withdrawn")
                outcome.reject(lesson.event, _explained(lesson, error))
            else:
                if self._history is not None and lesson.event is not None:
                    self._teach_history(lesson)

    def _leave_out_dropped(self, lesson: Lesson) -> None:
        """Its labels may have been read before the class was dropped."""
        self.preparer.labels.refuse_dropped(lesson.learn)
        if self.preparer.labels.drops(lesson.unlearn):
            lesson.unlearn = None

    def _teach_history(self, lesson: Lesson) -> None:
        """Where silence gives a label, reported ones wait as long, or an entity's latest would all be reported."""
        assert self.policy is not None and lesson.event is not None
        if self.policy.settles_at_end:
            self._history.relabel(lesson.event.past, None, lesson.settled)
        else:
            self._history.relabel(lesson.event.past, lesson.unlearn, lesson.learn)

    def _apply(self, lesson: Lesson, outcome: Outcome) -> None:
        event, answer, label = lesson.event, lesson.answer, lesson.learn
        if event is not None and lesson.unlearn is not None:
            self._teacher.unlearn(event.features, lesson.unlearn, event.moment)
            if label is not None:
                self._teacher.learn(event.features, label, event.moment, None)
        elif event is not None and label is not None:
            if lesson.is_first and answer is not None and answer.memo is not None:
                self._teacher.learn(event.features, label, event.moment, answer.memo)
            else:
                self._teacher.learn_answered(event.features, label, event.moment)
            outcome.learned += 1
            if lesson.is_first and answer is not None:
                outcome.add_score(label, answer)
        if lesson.settled is not None:
            self._settle(lesson.settled, answer, outcome)
        if lesson.outcome is not None:
            outcome.count(lesson.outcome)

    def _settle(self, label: Any, answer: Answer | None, outcome: Outcome) -> None:
        """The repeat baseline may know only what the model knew. Before any label, it takes the one before this."""
        repeated = self.last_label if answer is None or answer.last_label is None else answer.last_label
        if repeated is not None:
            outcome.repeats.append(repeated == label)
        if self._tenant_field is None:  # or it would be stored with other tenants' events
            self.last_label = label
        if self._decider is not None and answer is not None and answer.had_evidence:
            self._decider.learn(label, answer.guess)


def _is_same(before: Event, after: Event) -> bool:
    try:
        old, new = without_vectors(before.features), without_vectors(after.features)
        return (before.label, before.moment, old) == (after.label, after.moment, new)
    except RecursionError:  # the model will refuse it as too deep
        return False


def _explained(lesson: Lesson, error: InvalidSample | Rejected) -> InvalidSample | Rejected:
    if isinstance(error, Rejected):
        return error
    if lesson.unlearn is not None:
        cause = "the event no longer reads as it was learnt; was --decoder changed, or what it returns?"
        return InvalidSample(f"cannot correct its label, since {cause} ({error})")
    if lesson.outcome == "defaulted":
        quoted = f"; if the labels are strings, write it as '\"{label_text(lesson.learn)}\"'"
        return InvalidSample(f"--default-label cannot be learnt: {error}{quoted * (type(lesson.learn) is not str)}")
    return error
