"""Tenants as pages of MessagePack. They are packed as the file is written, and other threads run between pages."""

import itertools
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from .._core.state import Roster, TenantState, require
from .keys import KeyCodec

_PAGE = 256  # tenants


def to_pages(roster: Roster, codec: KeyCodec) -> list[bytes]:
    """It uses the roster up, so that tenants which the model has since replaced are freed a few at a time."""
    pages, records = [], roster.records
    del roster.records
    names = iter(list(records))
    while page := {name: records.pop(name) for name in itertools.islice(names, _PAGE)}:
        tables = _filled_cells([tenant.cells for tenant in page.values()])
        page = {name: _saved(page[name], cells, codec) for name, cells in zip(page, tables, strict=True)}
        packed = bytearray()
        msgspec.msgpack.Encoder().encode_into(page, packed)
        pages.append(bytes(packed))
    return pages


def _filled_cells(tables: list[bytearray]) -> list[bytearray]:
    """Only the cells that hold something, in order, so that the file does not depend on a table's layout.

    All tables at once: NumPy gives up the GIL at each call, and a busy thread then keeps it for 5 ms.
    """
    cells = np.frombuffer(b"".join(tables), "<c16")
    ends = np.array([len(table) // cells.itemsize for table in tables]).cumsum()
    places = np.flatnonzero((cells.real != 0) & (cells.imag != 0))
    owners, filled = ends.searchsorted(places, "right"), cells[places]
    filled = filled[np.lexsort((filled.real, owners))]
    bounds = [0, *places.searchsorted(ends).tolist()]
    return [bytearray(filled[start:end].data) for start, end in itertools.pairwise(bounds)]


def _saved(tenant: TenantState, cells: bytearray, codec: KeyCodec) -> TenantState:
    return replace(
        tenant,
        labels=tuple(codec.encode_all(list(tenant.labels))),
        cells=cells,
        log=tenant.log[: tenant.logged],
        aliases=tuple([(codec.encode(old), codec.encode(new)) for old, new in tenant.aliases]),
    )


def from_pages(pages: Any, codec: KeyCodec) -> Roster:
    require(isinstance(pages, list) and all(isinstance(page, bytes) for page in pages), "the tenants are damaged")
    records: dict[str, TenantState] = {}
    for page in pages:
        records |= msgspec.msgpack.decode(page, type=dict[str, TenantState])
    for tenant in records.values():
        tenant.labels = tuple(codec.decode_all(list(tenant.labels)))
        tenant.aliases = tuple([(codec.decode(old), codec.decode(new)) for old, new in tenant.aliases])
    return Roster(records)
