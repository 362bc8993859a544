"""A file's rows as a stream: each is answered, and its label comes at once or as late as the options say."""

import collections
import time
from collections.abc import Sequence

from streamnb import InvalidSample
from streamnb._hosting import ServedModel, embed_of, served_history

from ..cases import Event, LateLabel
from ..decisions.decider import Decider
from ..engine.backlog import Backlog
from ..engine.engine import Engine
from ..engine.guards import check_lateness
from ..engine.join import Join
from ..engine.join_mark import JoinMark, LabelSettings, milliseconds
from ..engine.label_filter import LabelFilter
from ..engine.policy import LabelPolicy
from ..engine.preparing import Preparer, Stage
from ..engine.stray_times import FOLLOWERS, FileTime, half_life_of, harmless_leap
from ..engine.waiting.database import Database
from ..engine.waiting.log import NEVER
from ..engine.waiting.store import Store
from ..errors import UsageError
from ..events.reader import CaseReader
from ..options import iso_time
from ..outcome import Outcome
from ..records import ROWS, Record
from ..spellings import Spellings
from ..state.renames import drop_classes
from ..tenants import has_learnt, tenant_path
from .options import BacktestOptions

_CACHE_BYTES = 64 << 20
_MOST_BEHIND = 0.05  # of the rows may be out of order


class Backtest:
    """Each record must have a key of its own. With no times, the clock counts rows."""

    def __init__(
        self,
        served: ServedModel,
        reader: CaseReader,
        decider: Decider | None,
        options: BacktestOptions,
        stages: Sequence[Stage] = (),
    ) -> None:
        reader.read_for([served.model])
        drop_classes(served.model, options.dropped_texts)
        self._has_tenants = bool(tenant_path(served.model))
        has_times = bool(reader.fields.time_field)
        half_life, settings = half_life_of(served.model, has_times), options.label_settings()
        spans = {"--label-wait": settings.wait, "--label-delay": options.delay_seconds, "the half-life": half_life}
        self._history = history = served_history(served.model, half_life is not None)
        spans["the span of --history"] = history.shortest_span if history else None
        for name, span in spans.items():
            if span and not has_times:
                raise UsageError(f"{name} is a duration, so the rows need a time: name it with --time-field")
        self._teacher, self._is_timed = served.teacher(), half_life is not None or history is not None
        self._in_time = bool(settings.wait or options.delay_seconds)
        self._delays_rows = options.delay_rows is not None
        self._delay = options.delay_rows or milliseconds(options.delay_seconds or 0)
        self._learns_at_end = options.learns_at_end
        self._rows, self._rows_behind, self._now = 0, 0, -NEVER
        self._delayed: collections.deque[tuple[int, Record, str | None]] = collections.deque()  # due, label, tenant
        self._latest_times: collections.deque[int] = collections.deque()  # of the events whose waits may not end
        self._backlog = Backlog(ROWS, 0)
        self.spellings = Spellings(served.model, settings.classes)
        labels = LabelFilter(settings, {}, self.spellings)
        labels.check_default(options.default_label)
        self._mark = JoinMark(settings=LabelSettings(settings.wait or self._delay / 1000))
        self._harmless_disorder = milliseconds(max(options.delay_seconds or settings.wait, 3600))
        self._store = self._policy = self._times = None
        if options.waits:
            self._store = Store(Database(None, _CACHE_BYTES), 0, None, _CACHE_BYTES)
            join = Join(self._store, self._mark, ROWS.topic)
            topics = ROWS.topic, ROWS.topic
            self._policy = LabelPolicy(join, self._mark, options, labels, topics, False, self._has_tenants)
        if any(spans.values()):
            leap = harmless_leap(min([span for span in spans.values() if span]))
            self._times = FileTime(leap, time.time(), has_learnt(served.model), half_life is not None)
        preparer = Preparer(
            reader, labels, options.waits, None, self._times is not None, stages, history, embed_of(served.model)
        )
        self._engine = Engine(preparer, served, self._teacher, decider, self._policy, self._times)

    @property
    def waiting(self) -> int:
        return self._policy.waiting_events if self._policy else 0

    @property
    def reads_times(self) -> bool:
        return self._times is not None

    def start_at(self) -> str | None:
        """Where a daemon must begin, to take up the waits that the input's end left unfinished."""
        first = self._policy.join.events.first_waiting() if self._policy and self._learns_at_end else NEVER
        return None if first == NEVER else iso_time(first / 1000)

    def learn(self, records: list[Record]) -> Outcome:
        """Where rows have times, the last few stay until it is known what follows them."""
        self._backlog.records.extend(records)
        if self._times is None:
            return self._run(0)
        self._times.rows += len(records)
        return self._checked(self._run(min(FOLLOWERS, len(records))))  # a batch of large rows is short

    def finish(self) -> Outcome:
        """The labels that are still held back come now, and no more time passes."""
        outcome = self._run(0)
        while self._delayed:
            self._deliver(outcome, False)
        if self._history and self.start_at():
            assert self._policy is not None
            first = self._policy.join.events.first_waiting()
            self._history.expect_replay((first - 0.5) / 1000, sum(at >= first for at in self._latest_times))
        return self._checked(outcome)

    def _run(self, spare: int) -> Outcome:
        backlog, outcome = self._backlog, Outcome()
        if self._policy is None or self._store is None:
            self._engine.run(backlog, outcome, None, spare)
            return outcome
        while len(backlog.cases) + len(backlog.records) > spare:
            case = self._engine.next_case(backlog, None)
            backlog.cases.popleft()
            if type(case) is Event and (case.tenant is not None or not self._has_tenants):
                self._take_event(case, outcome)
            else:
                self._engine.take(case, outcome)
        oldest = self._policy.join.oldest_event, self._policy.join.oldest_label
        self._store.release_all_before(oldest)
        while self._store.sweep(oldest):
            pass
        if self._rows_behind > max(10, _MOST_BEHIND * self._rows):
            raise UsageError(
                f"{self._rows_behind:,} of the first {self._rows:,} rows are dated far before earlier ones, "
                "so their labels would come at the wrong times: sort the rows by --time-field"
            )
        return outcome

    def _checked(self, outcome: Outcome) -> Outcome:
        if self._history and self._history.behind > max(10, _MOST_BEHIND * self._history.seen):
            raise UsageError(
                f"{self._history.behind:,} rows are dated far before others that the history has, so it would "
                "know their future: sort the rows by --time-field"
            )
        if problem := check_lateness(self._mark, outcome, 0.5):
            raise UsageError(problem)
        return outcome

    def _take_event(self, event: Event, outcome: Outcome) -> None:
        """As on a topic, events come before labels of the same time."""
        self._rows += 1
        own_time = round(1000 * (event.moment or 0)) if self._in_time else self._rows
        now = max(self._now, own_time)
        self._rows_behind += now - own_time > self._harmless_disorder
        due_now = self._rows if self._delays_rows else now
        while self._delayed and self._delayed[0][0] < due_now:
            self._deliver(outcome, True)
        self._now = event.timestamp = now
        self._engine.end_waits(now, outcome, None)
        label, event.label = event.label, None
        event.moment = event.moment if self._is_timed else None
        rejects = len(outcome.rejects)
        try:
            if label is not None:
                self._teacher.check_label(self.spellings.class_of(label, False, event.tenant), event.tenant)
            self._engine.take(event, outcome)
        except InvalidSample as error:
            outcome.reject(event, error)
        if len(outcome.rejects) > rejects:
            return
        if label is not None:
            record = Record(event.record.offset, event.record.key, label)
            self._delayed.append((due_now + self._delay, record, event.tenant))
        if self._history and self._learns_at_end and self._policy:
            self._latest_times.append(now)
            while self._latest_times[0] < now - self._policy.join.wait:
                self._latest_times.popleft()

    def _deliver(self, outcome: Outcome, time_passes: bool) -> None:
        due, record, tenant = self._delayed.popleft()
        late = LateLabel(ROWS, record, record.value, None)
        late.tenant = tenant
        late.timestamp = self._now if self._delays_rows and self._in_time else due
        if time_passes:
            self._engine.end_waits(late.timestamp, outcome, None)
        self._engine.take(late, outcome)
