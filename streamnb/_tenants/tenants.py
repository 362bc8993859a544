"""What is done to whole tenants and classes: unlearning, erasing, renaming, merging and saving."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec.structs import replace

from .._core.arrays import Array
from .._core.calibrated.engine import CalibratedEngine
from .._core.learner import Terms
from .._core.state import BlendState, EngineState, Roster, TenantsState, TenantState, require
from .._core.values import checked_label_text, label_rank, label_text, native
from .._core.weighing.blend import Blend
from .._errors import InvalidSample, quote
from . import given, tables
from .cells import Cells, cell_count
from .explaining import explained
from .learner import TenantLearner
from .names import class_name, tenant_name
from .records import parts_of, record_of
from .terms import field_code

_TENANT_BYTES = 600  # a tenant's objects and its entry in the dict, beside its counts


class Tenants(TenantLearner):
    """The shared table is always the sum of any general data and of what each tenant has given to it."""

    def __init__(self, shared: Blend, path: Any, listed: frozenset[str] | None) -> None:
        super().__init__(shared, path, listed)
        self.first_listed, widths = listed, self.widths
        if (vectors := self.lead.reader.vectors) is not None:
            vectors.width_elsewhere = lambda path: widths.get(field_code(path), 0) if widths else 0

    def is_empty(self) -> bool:
        return not self.tenants and not self.classes.size

    def main_engine(self) -> Any:
        return self.lead

    def terms(self, x: Any) -> Terms:
        return explained(self, x)

    def why_inexact(self, any_stream: bool) -> str | None:
        return self.shared.why_inexact(any_stream)

    def bulk(self) -> int:
        return 0  # so that a batch is always undone, since a tenant's class limit shows only as it is learnt

    def memory(self) -> int:
        own = (len(t.cells) + len(t.log) + sum(map(len, t.folded)) + _TENANT_BYTES for t in self.tenants.values())
        return self.shared.memory() + sum(own)

    def class_counts_of(self, name: str) -> dict[Any, float]:
        tenant = self.tenants[name]
        pairs = sorted(
            zip(tenant.labels, tables.class_weights(tenant), strict=True), key=lambda p: label_rank(p[0])
        )
        return {label: weight / self.clock.unit for label, weight in pairs if weight > self.clock.floor}

    def scores_of_rows(self, rows: Iterable[Any], as_probabilities: bool) -> tuple[Array, list[Any]]:
        """A column for each class that any row is offered. For the other rows it is impossible."""
        answers = []
        for number, x in enumerate(rows):
            try:
                answers.append(self.scores(x, as_probabilities))
            except InvalidSample as error:
                raise InvalidSample(f"row {number}: {error}") from None
        labels = {label_text(label): label for answer in answers for label in answer}
        columns = {name: at for at, name in enumerate(sorted(labels, key=lambda name: label_rank(labels[name])))}
        scores = np.full((len(answers), len(labels)), 0.0 if as_probabilities else -np.inf)
        for row, answer in zip(scores, answers, strict=True):
            row[[columns[label_text(label)] for label in answer]] = list(answer.values())
        return scores, [labels[name] for name in columns]

    def tidy(self, name: Any, is_due_to_age: bool) -> None:
        settings, tenant = self.lead.settings, self.tenants[name]
        if is_due_to_age:
            tenant = tables.aged(tenant)
        if (size := cell_count(tenant.cells)) > settings.max_tokens - settings.max_tokens // 8:
            tenant = tables.thinned(tenant, settings.max_tokens - settings.max_tokens // 4, self.clock.unit)
            self.lead.evicted_tokens += size - cell_count(tenant.cells)
        elif not is_due_to_age:
            tenant = tables.combined([(tenant, 1.0)], self.clock.dust)
        if tenant.logged > given.longest_log(self.lead):
            table = given.gathered(tenant, settings)
            if table.token_count > given.most_tokens(settings):
                self.protect()
                before, table = table, given.within_share(table, settings)
                self.exchange(before, table, tenant.labels)
            tenant = given.with_table(tenant, table)
        self.put(name, tenant)

    def exchange(self, before: CalibratedEngine, after: CalibratedEngine | None, labels: Iterable[Any]) -> None:
        """In the shared table, put one thing that a tenant gives in place of another."""
        taken = self.with_labels(before, self.classes.texts)
        if after is not None:  # first, or a class that only this tenant has would lose its bias
            self.lead.merge(self.with_labels(after, {label_text(y): y for y in labels} | self.classes.texts))
        self.lead.deduct(taken)
        self.shared.drop_old_weights()

    def with_labels(self, table: CalibratedEngine, by_name: dict[str, Any]) -> EngineState:
        for faded in set(table.classes.labels) - by_name.keys():
            require(bool(self.clock.half_life), "a tenant has given to a class that is not shared")
            table.remove_class(faded)
        state: EngineState = table.state()
        state.relabel(by_name.__getitem__)
        return state

    def without_sample(self, name: str, own: int, label: Any, weight: float, moment: float) -> tuple[Any, bool]:
        stored = weight * self.clock.gain(moment)
        held = tables.class_weights(self.tenants[name])[own] if own >= 0 else 0.0
        if not self.clock.covers(held, stored):
            raise InvalidSample(f"cannot unlearn: the tenant's class {quote(label)} has less weight than that")
        if own < 0:
            return None, False
        tenant, cells = tables.copy_of(self.tenants[name]), Cells()
        cells.open(tenant.cells, 0)
        if not self.own.entries.unlearn(cells, own, stored, self.clock) and not tenant.crowded:
            raise InvalidSample("cannot unlearn: that would drive a count of the tenant's below zero")
        tenant = tables.combined([(tenant, 1.0)], self.clock.dust)
        if not given.has_given(tenant) or self.classes.find(label) < 0:
            return tenant, False
        record = record_of(self.lead, label, weight, moment)
        if shorter := given.without_record(tenant, record):
            return shorter, True
        table, parts = given.gathered(tenant, self.lead.settings), parts_of(record)
        slot = table.classes.find(parts[0])
        gave = table.classes.weights[slot] * self.clock.factor_of(table.clock.state()) if slot >= 0 else 0.0
        try:
            table.unlearn(parts, parts[0], weight, moment if self.clock.half_life else None, True)
        except InvalidSample:
            if self.clock.covers(held - gave, stored):  # it was learnt while the class was private
                return tenant, False
            raise
        return given.with_table(tenant, table), True

    def forget(self, name: str) -> None:
        """Call it within `changing`, like the methods below."""
        if (tenant := self.tenants.get(name)) is not None:
            if given.has_given(tenant):
                self.exchange(given.gathered(tenant, self.lead.settings), None, [])
            self.put(name, TenantState((), bytearray()))

    def has_class(self, label: Any, name: str | None = None) -> bool:
        if name is None:
            return self.classes.find(label) >= 0 or any(label in t.labels for t in self.tenants.values())
        tenant = self.tenants.get(name) or TenantState((), bytearray())
        aliases = dict(tenant.aliases)
        is_offered = self.classes.find(label) >= 0 and label not in aliases
        return is_offered or label in tenant.labels or label in aliases.values()

    def knows_field(self, path: Any) -> bool:
        """Whether any tenant's counts have had a term for it."""
        return path == self.path or any(field_code(path) in rows for rows in self.weights.rows)

    def rename_class(self, old: Any, new: Any) -> None:
        checked_label_text(native(new))
        old, is_shared = self.as_shared(old), self.classes.find(old) >= 0
        if is_shared and not self.is_shared(native(new)) and self.has_class(new):
            raise ValueError(
                f"cannot rename {quote(old)}, which is shared: {quote(new)} is a tenant's private class"
            )
        self.shared.rename_class(old, new)
        new = self.as_shared(new) if is_shared else native(new)
        self.share([new] if is_shared else [])
        for name, tenant in list(self.tenants.items()):
            if old in tenant.labels and not is_shared:
                self.check_new_name(tenant, old, new)
            self.put(name, self.relabelled(tenant, {old: new}))

    def as_shared(self, label: Any) -> Any:
        """As the shared table spells it, 1 or 1.0, since that is its name in the tenants' logs."""
        slot = self.offer.shared_slot(label := native(label))
        return label if slot < 0 else self.classes.labels[slot]

    def share(self, labels: Iterable[Any]) -> None:
        """From now on, and also while they have no samples."""
        if self.listed is not None:
            self.listed = self.listed.union(map(class_name, labels))

    def remove_class(self, label: Any) -> None:
        label = self.as_shared(label)
        # Vectors' spread and the names of ignored fields belong to no class, so they must be taken out.
        settings, text = self.lead.settings, label_text(label)
        users = [tenant for tenant in self.tenants.values() if given.has_given(tenant) and label in tenant.labels]
        self.exchange(given.gathered(given.logged_as(users, text), settings), None, [])
        for tenant in users:
            if tenant.folded:
                rest = given.gathered(given.relabelled(tenant, {text: None}, settings), settings)
                self.exchange(given.gathered(tenant, settings), rest, tenant.labels)
        self.shared.remove_class(label)
        for name, tenant in list(self.tenants.items()):
            self.put(name, self.relabelled(tenant, {label: None}))

    def change_own_class(self, name: str, old: Any, new: Any) -> None:
        """Rename a class for one tenant, or with `new` None drop it."""
        settings, old, new = self.lead.settings, self.as_shared(old), None if new is None else self.as_shared(new)
        before = self.tenants.get(name) or tables.combined([], 0.0)
        if new is not None:
            self.check_new_name(before, old, new)
        aliases = {key: new if alias == old else alias for key, alias in before.aliases if key != new}
        tenant = tables.combined([(before, 1.0)], self.clock.dust, lambda label: new if label == old else label)
        if self.classes.find(old) >= 0 and old != new:
            stays_shared = new is not None and self.is_shared(new)
            tenant = given.relabelled(
                tenant, {label_text(old): label_text(new) if stays_shared else None}, settings
            )
            self.exchange(given.gathered(before, settings), given.gathered(tenant, settings), tenant.labels)
            if new is not None:
                tenant = tables.with_habits_moved(tenant, label_text(old), label_text(new))
        if self.is_shared(old) and old != new:
            aliases.setdefault(native(old), new)
        self.put(name, replace(tenant, aliases=tuple(aliases.items())))

    def check_new_name(self, tenant: TenantState, old: Any, new: Any) -> None:
        text = checked_label_text(new)
        for twin in (*tenant.labels, *self.classes.labels):
            if twin not in (old, new) and label_text(twin) == text:
                raise InvalidSample(f"the label {quote(new)} has the same text as the class {quote(twin)}")

    def relabelled(self, tenant: TenantState, changes: dict[Any, Any]) -> TenantState:
        """As it is once these classes have been renamed for everyone, or dropped where the new label is None."""
        names = {label_text(old): None if new is None else label_text(new) for old, new in changes.items()}
        by_text = {label_text(old): new for old, new in changes.items()}
        changes = {
            label: by_text[text] for label in tenant.labels if (text := label_text(label)) in by_text
        } | changes
        if any(label in changes for label in tenant.labels):
            tenant = given.relabelled(tenant, names, self.lead.settings) if given.has_given(tenant) else tenant
            tenant = tables.combined([(tenant, 1.0)], self.clock.dust, lambda label: changes.get(label, label))
        for old, new in names.items():
            tenant = tenant if new is None else tables.with_habits_moved(tenant, old, new)
        if not tenant.aliases:
            return tenant
        pairs = [(changes.get(old, old), changes.get(new, new)) for old, new in tenant.aliases]
        kept = [(old, new) for old, new in pairs if old not in (None, new) and old not in tenant.labels]
        return replace(tenant, aliases=tuple(kept))

    def drop_ignored_fields(self) -> None:
        paths = set(self.lead.fields.stored)
        self.shared.drop_ignored_fields()
        if paths := paths - set(self.lead.fields.stored):
            for name, tenant in list(self.tenants.items()):
                self.put(name, given.without_fields(tenant, paths, self.lead.settings))

    def state(self) -> TenantsState:
        self.written = set()
        weights = (self.borrowed or self.weights).state()
        weights.samples = self.weights.samples
        return TenantsState(
            self.shared.snapshot(),
            weights,
            Roster(self.tenants),
            sorted(self.listed or ()),
            sorted(self.widths.items()),
        )

    def clear(self) -> None:
        self.shared.clear()
        self.tenants, self.written, self.listed = {}, set(), self.first_listed
        self.widths.clear()
        self.reset_weights()

    def restore(self, state: Any) -> None:
        require(isinstance(state, TenantsState | BlendState), "it holds another model's statistics")
        self.shared.restore(state if isinstance(state, BlendState) else state.shared)
        if isinstance(state, TenantsState):
            self.add_tenants(state, 1.0)
        else:
            self.share(state.class_labels())

    def merge(self, state: Any) -> None:
        """A plain model's state joins the shared counts."""
        shared: Any = state if isinstance(state, BlendState) else state.shared
        clock = shared.members[0].clock
        if clock.kind:
            self.lead.check_merge(shared.members[0])
            self.advance(clock.now)
        self.is_scored = False
        self.shared.merge(shared)
        if isinstance(state, TenantsState):
            self.add_tenants(state, self.clock.factor_of(clock))
        else:
            self.share(state.class_labels())
            self.shared.drop_ignored_fields()  # it may have learnt the tenants' names as a field

    def add_tenants(self, state: TenantsState, factor: float) -> None:
        learnt, borrowed = self.weights.state(), self.borrowed
        if borrowed is not None:
            learnt = replace(borrowed.state(), samples=self.weights.samples)
        self.reset_weights()
        for weights in (learnt, state.weights):
            self.weights.absorb(weights)
        self.share(state.listed)
        for code, width in state.widths:
            if self.widths.setdefault(code, width) != width:
                raise ValueError(f"cannot merge vectors of {self.widths[code]} numbers with vectors of {width}")
        theirs = {label: self.as_shared(label) for label in state.shared.class_labels()}
        respelt = {old: new for old, new in theirs.items() if label_text(old) != label_text(new)}
        labels: dict[tuple[type, Any], Any] = {}  # one object for each, however many tenants have it

        def checked(label: Any) -> Any:
            if (key := (type(label), label)) not in labels:
                checked_label_text(label)
                labels[key] = label
            return labels[key]

        for name, saved in state.tenants.records.items():
            require(tenant_name(name) == name, "a tenant has a bad name")
            tenant = tables.combined([(saved, factor)], self.clock.dust, checked)
            for changes in filter(None, [*state.tenants.changes, respelt]):
                tenant = self.relabelled(tenant, changes)
            ours = self.tenants.get(name)
            self.put(name, tenant if ours is None else self.joined(ours, tenant))

    def joined(self, ours: TenantState, theirs: TenantState) -> TenantState:
        whole = tables.combined([(ours, 1.0), (theirs, 1.0)], self.clock.dust)
        return replace(whole, aliases=tuple([pair for pair in whole.aliases if pair[0] not in whole.labels]))
