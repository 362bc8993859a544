"""A sample's way through a model with tenants: the shared model answers, and the tenant's terms amend that."""

from typing import Any, Final

import cython
import numpy as np

from .._core.arrays import Array
from .._core.calibrated.misfit import Misfit
from .._core.learner import Learner
from .._core.state import TenantState
from .._core.values import checked_label_text, label_text, native, refusal
from .._core.weighing.blend import Blend
from .._core.weighing.matrix import TermMatrix
from .._core.weighing.weights import Weights
from .._errors import InvalidSample, quote
from . import given, tables
from .cells import Cells, new_cells
from .names import class_name, tenant_in
from .offer import Offer
from .records import record_of
from .terms import OwnTerms, field_code

if not cython.compiled:
    from math import log

    from .._core.clock import TIME
    from .._core.learner import weight_of
    from .._core.reading.sample import POINT
    from .._core.weighing.fits import is_due, with_fit
    from .._core.weighing.memo import read_memo, write_memo
    from .own_fit import own_fit

RATE: Final = 0.08
OWN_RATE: Final = 0.05
RETENTION: Final = 0.9999
LEAST_HABIT: Final = 0.05  # a shared class with less probability is not counted against the label
AGE_EVERY: Final = 1024  # of a tenant's samples
SHORTEST_FITS: Final = 320  # bytes, for 20 samples. Until a tenant's record has that many, the shared one serves


class TenantLearner(Learner):
    """`classes` are the shared ones, so nothing private shows by mistake. `offered` has the last answer's.

    A snapshot holds the tenants' own objects, so one that is not in `written` is copied before it is changed.
    """

    def __init__(self, shared: Blend, path: Any, listed: frozenset[str] | None) -> None:
        """`listed` has the names of the classes that are shared, or is None if all are."""
        Learner.__init__(self, shared.classes)
        self.shared, self.lead, self.clock = shared, shared.lead, shared.classes.clock
        self.adopt(shared)
        self.lead.lock = self.lock
        self.path, self.listed = path, listed
        self.longest_log = given.longest_log(self.lead)
        self.tenants: dict[str, TenantState] = {}
        self.written: set[str] = set()
        self.widths: dict[int, int] = {}  # of the vectors, by `field_code`
        self.offer = Offer(shared.classes)
        self.offered = self.offer.classes
        self.own = OwnTerms(self.offer, self.lead.sample)
        self.member_of_kind = [self.own] * len(self.own.kinds)
        self.cells, self.misfit = Cells(), Misfit()
        self.fits = b""  # the tenant's record, as it will be once the sample is learnt
        self.borrowed: Weights | None = None  # a shard saves these in place of its own weights
        self.reset_weights()
        # Of the sample that was last scored or checked.
        self.name: str | None = None
        self.tenant: Any = None
        self.label: Any = None
        self.logged: Any = 0
        self.weight = self.moment = self.gain = self.stored_weight = 0.0
        self.index = -1
        self.is_scored = self.is_weighed = self.teaches = self.descends = False

    def reset_weights(self) -> None:
        weights = Weights([kind.first_weight for kind in self.own.kinds], RETENTION)
        self.own.matrix = self.matrix = TermMatrix(self.offer.classes, weights)
        self.weights, self.borrowed, self.is_scored = weights, None, False

    def is_shared(self, label: Any) -> bool:
        if self.listed is None or self.offer.shared_slot(label) >= 0:
            return True
        if type(label) is str:
            return label in self.listed
        return class_name(label) in self.listed or label_text(label) in self.listed

    def name_in(self, x: Any) -> Any:
        """A short text in ASCII, with no spaces at its start, is a name as it stands."""
        value = x.get(self.path) if type(x) is dict else None
        if type(value) is str and 0 < len(value) < 100 and value.isascii() and ord(value[0]) > 32:
            return value
        return tenant_in(x, self.path)

    def score(self, x: Any) -> None:
        self.is_scored = False
        self.shared.score(x)
        name = self.name_in(x)
        self.shared.classes.normalise()
        self.offer.lay_out(self.tenants.get(name))
        self.own.entries.read(self.lead.sample)
        self.own.entries.prefetch(self.offer.cells)
        offered = self.offer.classes
        self.is_weighed = self.offer.total > self.clock.floor
        if self.is_weighed:
            self.matrix.start()
            self.own.collect()
            self.matrix.add_up()
        for c in range(offered.size):
            offered.scores[c] = self.matrix.scores[c] if self.is_weighed else log(max(self.offer.shared[c], 1e-300))
        self.name, self.is_scored = name, True

    def scores_by_slot(self, x: Any) -> Array:
        self.score(x)
        return np.array(self.offered.scores)[: self.offered.size]

    def answer_and_memo(self, x: Any) -> tuple[Any, bytes | None]:
        """The memo is the length of the tenant's terms' own, that one, and the shared model's."""
        self.lock.begin()
        try:
            answer = self.answer_locked(x)
            self.is_scored = self.shared.is_scored = False
            ours = (write_memo(self.matrix, self.member_of_kind) if self.is_weighed else None) or b""
            theirs = self.shared.memo() or b""
            return answer, len(ours).to_bytes(3, "little") + ours + theirs
        finally:
            self.lock.end()

    def found_evidence(self) -> bool:
        for term in range(self.matrix.count if self.is_weighed else 0):
            if self.matrix.places[term] >= 0:
                return True
        return self.shared.found_evidence()

    def familiarity(self, x: Any) -> float:
        """The greater of two ranks: among samples of shared classes, and among the tenant's of private ones."""
        self.lock.begin()
        try:
            if x is self.answered and self.lock.turns == self.answered_turn + 1:
                self.answered_turn = self.lock.turns
            else:
                self.score(x)
            fits: Any = self.shared.fits
            tenant: Any = self.tenants.get(self.name)  # type: ignore[arg-type]
            dropped = [
                self.offer.shared_slot(old) for old, new in (tenant.aliases if tenant else ()) if new is None
            ]
            shared = fits.rank(fits.record, fits.measure_without([slot for slot in dropped if slot >= 0]))
            fit = own_fit(self.misfit, self.offer, self.own.entries, self.lead.sample)
            record = tenant.fits if tenant else b""
            return float(
                max(shared, fits.rank(record if len(record) >= SHORTEST_FITS else fits.record or record, fit))
            )
        finally:
            self.lock.end()

    def check_labels(self, labels: list[Any], name: str | None) -> None:
        """Refuse unless they can all be classes of that tenant, together with those that it has."""
        known = self.tenants[name].labels if name in self.tenants else ()
        self.classes.check_new([y for y in labels if self.classes.find(y) < 0 and self.is_shared(native(y))])
        for label in map(native, labels):
            if self.own_index(known, label) < 0:
                known += (label,)

    def own_index(self, labels: tuple[Any, ...], label: Any) -> int:
        """Among a tenant's labels, or -1 if it is new. Refuses one that cannot be a class of the tenant's."""
        for index in range(len(labels)):
            if labels[index] is label or labels[index] == label:
                return index
        text, own, limit = checked_label_text(label), tables.own_index(labels, label), self.classes.limit
        if not self.is_shared(label):
            if own >= 0:
                raise InvalidSample(f"the label {quote(label)} has the same text as the class {quote(labels[own])}")
            if len(labels) >= limit and sum([not self.is_shared(known) for known in labels]) >= limit:
                raise InvalidSample(f"the label {quote(text)} is one class too many (max_classes={limit})")
        if own < 0 and len(labels) >= tables.MOST_CLASSES:
            raise InvalidSample(f"a tenant can have {tables.MOST_CLASSES} classes at most")
        return own

    def read(self, x: Any, y: Any, w: Any, t: Any) -> str:
        """Checks all that learning and unlearning have in common. Returns the tenant's name."""
        if not self.lock.is_read:
            self.lead.reader.read(x)
        name: str | None = self.name_in(x)
        if name is None:
            raise refusal(self.path, "it names the tenant, and a sample with no tenant cannot be learnt")
        if t is None and self.clock.half_life:
            raise InvalidSample("with tenants a half-life is in time, so the sample needs its time t")
        self.weight, self.moment = weight_of(w), self.clock.moment(t)
        slot = self.classes.find(y)
        self.label = self.classes.labels[slot] if slot >= 0 else y if type(y) is str else native(y)
        tenant = self.tenants.get(name)
        self.index = self.own_index(() if tenant is None else tenant.labels, self.label)
        return name

    def check(self, x: Any, y: Any, w: Any, t: Any) -> None:
        self.check_for(x, y, w, t, self)

    def check_for(self, x: Any, y: Any, w: Any, t: Any, whole: "TenantLearner") -> None:
        """`whole` knows which classes are shared, where this is only a shard of it."""
        name = self.read(x, y, w, t)
        if not (self.is_scored and name == self.name and self.shared.was_just_scored()):
            self.score(x)
        self.teaches, self.descends = whole.is_shared(self.label), False
        if self.teaches:
            was_read, self.lock.is_read = self.lock.is_read, True
            try:
                self.shared.check(x, self.label, w, t)
            finally:
                self.lock.is_read = was_read

    def learn_late(self, x: Any, y: Any, t: Any, memo: bytes | None) -> None:
        self.learn_hosted(x, y, t, memo, self)

    def learn_counts(self, x: Any, y: Any, t: Any, whole: "TenantLearner") -> None:
        """For a shard of a larger model. It learns no weights, and saves those of the whole."""
        self.learn_hosted(x, y, t, None, whole)

    def learn_hosted(self, x: Any, y: Any, t: Any, memo: bytes | None, whole: "TenantLearner") -> None:
        self.lock.begin()
        try:
            self.check_for(x, y, 1.0, t, whole)
            self.lock.changing = self
            if whole is self:
                self.reserve_weights(memo)
            else:
                self.borrowed = whole.weights
                self.shared.borrowed, self.shared.lender = whole.shared.weights, whole.classes
                self.shared.fits.follow(whole.shared.fits)
            self.reserve_fits(whole)
            self.reserve_counts()
            self.learn_reserved(y, False)
            self.lock.changing = None
        finally:
            self.lock.end()
        self.warn()

    def reserve(self, y: Any) -> None:
        self.reserve_weights(None)
        self.reserve_fits(self)
        self.reserve_counts()

    def reserve_weights(self, memo: bytes | None) -> None:
        self.is_scored = False
        end = 0 if memo is None else 3 + int.from_bytes(memo[:3], "little")
        if self.teaches:
            self.shared.reserve_weights(self.label, None if memo is None else memo[end:] or None)
        slot, offered = self.offer.slot_of(self.label), self.offer.classes
        # With a memo that has no terms of the tenant's, there was nothing then to weigh.
        if not (self.is_weighed and self.weight and end != 3 and slot >= 0 and offered.known(slot)):
            return
        if memo is not None:
            try:
                slot = read_memo(memo[3:end], self.matrix, self.member_of_kind, slot)
            except LookupError:
                return
            self.matrix.add_up()
        if slot >= 0 and self.matrix.width > 1 and self.has_room_for_weights():
            self.matrix.find_errors(slot, self.weight)
            self.matrix.reserve()
            self.descends = True

    def reserve_fits(self, whole: "TenantLearner") -> None:
        tenant = whole.tenants.get(self.name)  # type: ignore[arg-type]
        self.fits = b"" if tenant is None else tenant.fits
        # The first sample of a class fits none, and among a tenant's few it would make anything look usual.
        if (
            whole is self
            and tenant is not None
            and self.index >= 0
            and not self.teaches
            and is_due(self.fits, tenant.seen + 1)
        ):
            fit = own_fit(self.misfit, self.offer, self.own.entries, self.lead.sample)
            self.fits = with_fit(self.fits, tenant.seen + 1, fit)

    def has_room_for_weights(self) -> bool:
        """No limit on the shared table's fields holds those of private samples."""
        for term in range(self.matrix.count):
            if self.matrix.rows[term] < 0:
                return bool(self.weights.size < self.weights.kinds * (self.lead.fields.limit + 2))
        return True

    def reserve_counts(self) -> None:
        self.is_scored = False
        offer, entries = self.offer, self.own.entries
        for rank in range(offer.consulted):
            if offer.shared[offer.likeliest[rank]] > LEAST_HABIT:
                entries.add_habit(offer.classes.names[offer.likeliest[rank]], offer.shared[offer.likeliest[rank]])
        if self.clock.starts_epoch(self.moment):
            self.start_epoch()
        self.gain = self.clock.gain(self.moment)
        self.stored_weight = self.weight * self.gain if self.weight * self.gain > self.clock.dust else 0.0
        if self.teaches:
            self.shared.reserve_counts(self.label)
        if self.stored_weight:
            self.reserve_own()

    def start_epoch(self) -> None:
        self.protect()
        self.advance(self.moment)
        if self.teaches:
            self.lead.slot = -1  # classes may have faded away
        self.index = tables.own_index(
            self.tenants[self.name].labels if self.name in self.tenants else (), self.label
        )

    def advance(self, moment: float) -> None:
        """Move the clock on. Each epoch, stored weights are rescaled and what has faded goes."""
        landmark, had_begun = self.clock.landmark, self.clock.kind
        self.lead.advance(moment, TIME)
        if had_begun and self.clock.landmark != landmark:
            factor = self.clock.growth(landmark - self.clock.landmark)
            for name, tenant in list(self.tenants.items()):
                self.put(name, tables.combined([(tenant, factor)], self.clock.dust))

    def put(self, name: str, tenant: TenantState) -> None:
        self.is_scored = False
        self.written.discard(name)
        if tables.is_empty(tenant):
            self.tenants.pop(name, None)
        else:
            self.tenants[name] = tenant

    def reserve_own(self) -> None:
        name: Any = self.name
        tenant = self.tenants.get(name)
        if tenant is not None and tenant.aliases and self.label in dict(tenant.aliases):
            self.protect()  # it uses again a shared class that it had renamed or dropped
            self.tenants[name] = tenant = tables.copy_of(tenant)
            tenant.aliases = tuple([pair for pair in tenant.aliases if pair[0] != self.label])
        if tenant is None or name not in self.written:
            tenant = TenantState((), new_cells(0)) if tenant is None else tables.copy_of(tenant)
            self.tenants[name] = tenant
            self.written.add(name)
        if self.index < 0:
            self.index = len(tenant.labels)
            tenant.labels += (self.label,)
        for i in range(self.lead.sample.size):
            if self.lead.sample.roles[i] == POINT:
                self.widths[field_code(self.lead.sample.field(i).path)] = len(self.lead.sample.items[i]) // 8
        self.cells.open(tenant.cells, 0)
        if not self.cells.has_room(self.own.entries.size):
            tenant.cells = tables.with_room(tenant.cells, len(tenant.labels), self.own.entries.size)
            self.cells.open(tenant.cells, 0)
        if self.teaches:
            tenant.log[tenant.logged :] = record_of(self.lead, self.label, self.weight, self.moment)
        self.tenant, self.logged = tenant, len(tenant.log) if self.teaches else tenant.logged

    def apply(self, y: Any) -> None:
        if self.descends:
            self.matrix.descend(RATE, OWN_RATE)
            self.weights.samples += self.weight
        if self.teaches:
            self.shared.apply(self.label)
        self.clock.tick(self.moment, self.gain)
        if self.stored_weight:
            self.own.entries.learn(self.cells, self.index, self.stored_weight)
            self.tenant.logged, self.tenant.fits = self.logged, self.fits

    def upkeep(self) -> None:
        if self.teaches:
            self.shared.upkeep()
        if self.stored_weight:
            self.tenant.seen = seen = self.tenant.seen + 1
            if self.logged > self.longest_log:
                self.longest_log = given.longest_log(self.lead)  # it grows with the model's vectors
            if self.logged > self.longest_log or seen % AGE_EVERY == 0 or self.cells.used() > self.lead.max_tokens:
                self.tidy(self.name, seen % AGE_EVERY == 0)

    def tidy(self, name: Any, is_due_to_age: bool) -> None:
        """Bring a tenant back within its limits."""
        raise NotImplementedError

    def warn(self) -> None:
        self.lead.warn()

    def check_unlearn(self, x: Any, y: Any, w: Any, t: Any, exactly: bool) -> None:
        """Makes the tenant as it will be, so that `subtract` only has to put it in place."""
        self.is_scored = False
        self.name = self.read(x, y, w, t)
        if self.moment > self.clock.now:
            raise InvalidSample(f"cannot unlearn: the time {quote(t)} is later than any that was learnt")
        self.stored_weight = self.weight * self.clock.gain(self.moment)
        self.teaches, self.tenant = False, None
        if self.stored_weight > self.clock.dust:
            self.own.entries.read(self.lead.sample)
            self.tenant, self.teaches = self.without_sample(
                self.name, self.index, self.label, self.weight, self.moment
            )
        if self.teaches:
            self.shared.check_unlearn(x, self.label, w, t, exactly)

    def without_sample(self, name: str, own: int, label: Any, weight: float, moment: float) -> tuple[Any, bool]:
        """The tenant without the sample that was just read, and whether that had taught the shared model."""
        raise NotImplementedError

    def reserve_unlearn(self) -> None:
        if self.teaches:
            self.shared.reserve_unlearn()

    def subtract(self) -> None:
        if self.teaches:
            self.shared.subtract()
        if self.tenant is not None:
            self.tenants[self.name] = self.tenant  # type: ignore[index]

    def after_unlearn(self) -> None:
        if self.teaches:
            self.shared.after_unlearn()
        if self.tenant is not None:
            self.put(self.name, self.tenant)  # type: ignore[arg-type]
