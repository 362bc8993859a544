"""What a tenant has given to the shared table, kept so that it can be taken out exactly.

The latest samples are lines of a log, which for a small tenant is far smaller than their counts. A long log is
folded into a table like the shared one, which grows only with the vocabulary. Both know a class by its name.
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from .._core.calibrated.engine import CalibratedEngine
from .._core.settings import Settings
from .._core.state import EngineState, TenantState
from .._storage.container import distrusted, from_payload, to_payload
from .._storage.keys import KeyCodec
from .records import HEAD, RecordReader, line_of, parts_of

_LONGEST_LOG = 1 << 17
# One tenant may fill a quarter of the shared table, so that it cannot crowd out the others' tokens.
_SHARE = 4
_TIME = 2  # as in clock.py, whose constants are C's


def longest_log(shared: Any) -> int:
    """In bytes, of which each brings about one token at most. Vectors bring none, and their table is large."""
    widths = [field.vector.width for field in shared.fields.stored.values() if field.vector is not None]
    return min(_LONGEST_LOG, shared.settings.max_tokens // (2 * _SHARE)) + sum([8 * width**2 for width in widths])


def most_tokens(settings: Settings) -> int:
    return max(settings.max_tokens // _SHARE, 1)


def has_given(tenant: TenantState) -> bool:
    return bool(tenant.logged or tenant.folded)


def _lines(tenant: TenantState) -> list[list[Any]]:
    with distrusted():
        return [parts_of(line) for line in tenant.log[: tenant.logged].split(b"\n")[:-1]]


def _table(settings: Settings, state: EngineState | None = None) -> CalibratedEngine:
    table = CalibratedEngine(settings)
    RecordReader(table.fields).serve(table)
    table.noticed.update(["max_fields", "list"])  # the shared table has given these warnings
    if state is not None:
        table.restore(state)
    return table


def gathered(tenant: TenantState, settings: Settings) -> CalibratedEngine:
    """All of it as one table."""
    table = _table(dataclasses.replace(settings, max_tokens=2**30, max_classes=2**30))
    for data in tenant.folded:
        table.absorb(from_payload(data, EngineState, lambda _, keys: KeyCodec().from_bytes(keys)))
    for parts in _lines(tenant):
        if settings.decay:
            table.advance(parts[2], _TIME)  # others' samples bridged the gaps, which would now be refused as leaps
        table.learn(parts, parts[0], parts[1], parts[2] if settings.decay else None)
    table.drop_ignored_fields()
    return table


def within_share(table: CalibratedEngine, settings: Settings) -> CalibratedEngine:
    return _table(dataclasses.replace(table.settings, max_tokens=most_tokens(settings)), table.state())


def with_table(tenant: TenantState, table: CalibratedEngine) -> TenantState:
    """The tenant, having given that and no more."""
    state = replace(table.state(), evicted_tokens=0)
    folded = (to_payload(state, KeyCodec().to_bytes),) if table.classes.size else ()
    return replace(tenant, log=bytearray(), logged=0, folded=folded)


def without_record(tenant: TenantState, record: bytearray) -> TenantState | None:
    """None if the log has no such line."""
    start = (b"\n" + tenant.log[: tenant.logged]).rfind(b"\n" + record)
    if start < 0:
        return None
    log = tenant.log[:start] + tenant.log[start + len(record) : tenant.logged]
    return replace(tenant, log=log, logged=len(log))


def relabelled(tenant: TenantState, names: dict[str, str | None], settings: Settings) -> TenantState:
    """With classes renamed, or dropped where the new name is None."""
    if not tenant.folded:
        lines = [[names.get(name, name), *rest] for name, *rest in _lines(tenant)]
        return _with_lines(tenant, [parts for parts in lines if parts[0] is not None])
    table = gathered(tenant, settings)
    state = table.state()
    state.relabel(lambda name: names.get(name, name) or "")  # no class has the empty name
    table.clear()
    table.absorb(state)
    table.remove_class("")
    return with_table(tenant, table)


def logged_as(tenants: Iterable[TenantState], name: str) -> TenantState:
    """The samples of one class, as if one tenant had given them all. Those that have a table are left out."""
    lines = [parts for tenant in tenants if not tenant.folded for parts in _lines(tenant) if parts[0] == name]
    return _with_lines(TenantState((), bytearray()), lines)


def without_fields(tenant: TenantState, paths: set[Any], settings: Settings) -> TenantState:
    """For fields that the settings now ignore."""
    if tenant.folded:
        return with_table(tenant, gathered(tenant, settings))
    lines = _lines(tenant)
    for parts in lines:
        for at in range(HEAD, len(parts), 3):
            if parts[at] in paths:
                parts[at + 1 : at + 3] = None, "features"
    return _with_lines(tenant, lines)


def _with_lines(tenant: TenantState, lines: list[list[Any]]) -> TenantState:
    log = bytearray().join([line_of(parts, False) for parts in lines])
    return replace(tenant, log=log, logged=len(log))
