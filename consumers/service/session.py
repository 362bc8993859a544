"""A shard at work on a journal: from its checkpoint, through the requests since, to the present."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from streamnb._hosting import ServedModel, tenant_key

from ..cases import Case
from ..clock import Clock
from ..daemon.held_shards import Context, HeldShards
from ..daemon.joining_shard import JoiningShard
from ..decisions.options import RuleOptions
from ..engine.backlog import Backlog
from ..engine.guards import check_lateness
from ..engine.waiting.entries import HeldLabel, Name, WaitingEvent
from ..events.reader import file_reader
from ..events.table import Table
from ..monitoring.monitor import Monitor
from ..outcome import Outcome
from ..records import Batch
from ..sections import each_of, pack, unpack
from ..spellings import Spellings
from ..state.shard import Shard
from ..state.waiting import WaitingFolder
from ..tenants import tenant_path
from .items import Items
from .journal import Journal, Request
from .options import EVENTS, LABELS, ServiceOptions

_RULE_SECTION = "rule_options"
_SPELLINGS_SECTION = "spellings"
_RULE_OPTIONS = [field.name for field in dataclasses.fields(RuleOptions)]


def rule_of(options: RuleOptions) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _RULE_OPTIONS}


def options_of(shard: Shard, state_dir: Path) -> ServiceOptions:
    """Those under which the requests after this checkpoint were acknowledged."""
    return ServiceOptions(state_dir=state_dir, **unpack(shard.sections[_RULE_SECTION])).continuing(shard.identity)


@dataclasses.dataclass
class Counted:
    """How far a run's counters have come, through all its sessions. They begin at the journal's end."""

    offset: int | None = None
    time: int = 0


class Session:
    """All that it does follows from the requests and their timestamps, so doing it again gives the same state.

    It teaches `shard.model`, which nobody else should see before `replay` has ended.
    """

    def __init__(
        self, shard: Shard, journal: Journal, options: ServiceOptions, monitor: Monitor, folder: WaitingFolder
    ) -> None:
        self.shard, self.journal, self.items = shard, journal, Items(options, tenant_path(shard.model))
        self.served, self.outcome, self.now = ServedModel(shard.model), Outcome(), 0
        self._options, self._monitor = options, monitor
        self.flags_unfamiliar = bool(options.unfamiliar)
        self._counted, self._is_counting = Counted(), False
        self.problem: str | None = None  # why going on would teach a wrong model
        self.known_fields: Any = None  # the keys of a recent event, if the model had met them all
        shard.offsets = {partition: shard.offsets.get(partition, 0) for partition in (EVENTS, LABELS)}
        if journal.end < self.applied:
            raise journal.damage(f"they end at number {journal.end}, and the checkpoint has {self.applied}")
        monitor.drop(0)
        monitor.restore(0, shard.sections, shard.renames)
        monitor.decider.restore([shard])
        clock = Clock(time=lambda: self.now / 1000)
        self.spellings = Spellings(shard.model, options.class_texts)
        for state in each_of(_SPELLINGS_SECTION, shard.sections):
            self.spellings.restore(state)
        reader = file_reader(options)
        held = HeldShards(Context(options, clock, self.served, reader, Table(), monitor, folder, self.spellings))
        held.take({0: shard}, journal.offsets(shard.offsets, earliest=True))
        live = held.shards[0]
        assert isinstance(live, JoiningShard) and live.engine.policy is not None
        self.live, self.engine, self.policy, self.join = (
            live,
            live.engine,
            live.engine.policy,
            live.engine.policy.join,
        )
        self._rebuild()

    @property
    def applied(self) -> int:
        return self.shard.offsets[EVENTS]

    def beat(self) -> bool:
        self._monitor.health.beat()
        return True

    def _rebuild(self) -> None:
        """If the store lacks the checkpoint's version, the records that it held are read again."""
        lanes = self.live.backlogs
        for request in self.journal.requests(min(lane.next_offset for lane in lanes.values()), self.applied):
            partition = LABELS if request.has_labels else EVENTS
            self.policy.unmatched_offsets = set(request.unmatched)
            lanes[partition].offer(Batch(partition, self.items.records_of(request), request.end))
            self.live.work(Outcome(), self.beat)
        for partition, lane in lanes.items():
            lane.offer(Batch(partition, [], self.applied))
        self.live.work(Outcome(), self.beat)
        self.spellings.take_back(self.spellings.mark())  # they were counted when they first came

    def replay(self, on_applied: Callable[[list[Case]], None], counted: Counted | None = None) -> None:
        """Apply the requests that came after the checkpoint."""
        preparer = self.engine.preparer
        self._counted = counted = counted or self._counted
        for request in self.journal.requests(self.applied, self.journal.end):
            if counted.offset is not None and request.first >= counted.offset:
                self._count_from_here()
            self.advance(request.timestamp)
            if request.forgets:
                self._forget(request, None)
                continue
            partition = LABELS if request.has_labels else EVENTS
            records = self.items.records_of(request)
            cases = preparer.staged([preparer.prepare(partition, record, preparer.labels) for record in records])
            for case in self.in_turn(cases):
                self.engine.take(case, self.outcome)
            self.note_applied(request)
            on_applied(cases)
            if self.outcome.records.total() >= 1000:
                self.report()
        self._count_from_here()

    def _count_from_here(self) -> None:
        if not self._is_counting:
            self.advance(max(self._counted.time, self.now))
            self.report()
            self._counted.offset, self._is_counting = self.applied, True

    def forget(self, name: str) -> int:
        """Returns how many of its events were waiting. The journal comes first: a replay does all the rest."""
        owner = tenant_key(name)
        request = Request(self.applied, self.applied + 1, self.now, False, b"null", b"null", forgets=owner)
        self.journal.erase(owner)
        self.journal.append(request)
        self.journal.commit()
        return self._forget(request, name)

    def _forget(self, request: Request, name: str | None) -> int:
        self.journal.remains.in_pages = True
        waiting = self.engine.forget(request.forgets, name, self.outcome)
        self.note_applied(request)
        self.report()
        return waiting

    def advance(self, now: int) -> None:
        """End the waits that are over by then."""
        join, self.now = self.join, now
        self.live.dirty |= min(join.events.first_waiting(), join.labels.first_waiting()) < now - join.wait
        self.engine.end_waits(now, self.outcome, self.beat)

    def in_turn(self, cases: list[Case]) -> Iterator[Case]:
        """A stray event time is judged by the rest of its request."""
        if self.engine.moments is None:
            yield from cases
            return
        backlog = Backlog(EVENTS, 0)
        backlog.cases.extend(cases)
        while backlog.cases:
            yield self.engine.next_case(backlog, None)
            backlog.cases.popleft()

    def note_applied(self, request: Request) -> None:
        partition = LABELS if request.has_labels else EVENTS
        self.outcome.records[partition.topic] += request.end - request.first
        self.live.held.note(partition, request.first, request.timestamp)
        self.shard.offsets[EVENTS] = self.shard.offsets[LABELS] = request.end
        self.live.dirty = True
        if names := self.spellings.settle([]):
            self.report()
            self._monitor.rename(names)

    def held(self, name: Name) -> WaitingEvent | None:
        """The event of that name, labelled or not, until its wait ends."""
        if self.join.events.latest(name) < 0:
            return None
        found = self.join.events_of(HeldLabel(self.now, 0, 0, [name], [], 0, None, False, False), 1)
        return found[0] if found else None

    def has_stale_label(self, name: Name) -> bool:
        """Whether a new event of that name would get the label of one whose wait has ended."""
        if self.join.labels.latest(name) < 0:
            return False
        label = self.join.latest_label(
            WaitingEvent(self.now, 0, self.applied, [name], [], 0, None, b"", None, False, None)
        )
        return label is not None and label.label is not None and not label.is_unmatched

    def report(self) -> None:
        """Tell the monitor what has happened since the last time. Each call costs more than a request does."""
        outcome, self.outcome, self.known_fields = self.outcome, Outcome(), None
        self._monitor.note_waiting(*self.live.waiting())
        if self._is_counting:
            self._counted.offset, self._counted.time = self.applied, self.now
            if self._options.fills_in:
                self.problem = self.problem or check_lateness(
                    self.shard.join, outcome, self._options.max_reject_share
                )
        if not outcome.is_empty() or outcome.repeats:
            (self._monitor.add if self._is_counting else self._monitor.add_replayed)(outcome)

    def sections(self, number: int) -> dict[str, bytes]:
        rule = rule_of(self._options)
        own = {_RULE_SECTION: pack(rule), _SPELLINGS_SECTION: pack(self.spellings.state())}
        return self._monitor.sections(number) | self._monitor.decider.sections() | own
