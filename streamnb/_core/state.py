"""What a model has learnt, as plain data. Saving, loading and merging all go through it.

These structs are the file format: see docs/file-format.md before changing one.
"""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, cast

import numpy as np
from msgspec import Meta, Struct, field

from .._errors import SnapshotError
from .arrays import Array

MAX_STORED = 1e280
Count = Annotated[int, Meta(ge=0, le=2**62)]
Amount = Annotated[float, Meta(ge=0, le=MAX_STORED)]


class Keys:
    """Labels, field names or tokens: users' hashable values, which keep their types in a file."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.items = list(items)


class Part(Struct, forbid_unknown_fields=True):
    pass


class GaussianState(Part, tag="gaussian"):
    moments: bytes


class HistogramState(Part, tag="histogram"):
    exact: bool
    lows: bytes
    highs: bytes
    masses: bytes
    counts: bytes
    totals: bytes


class TokenState(Part, tag="tokens"):
    tokens: Keys
    lengths: bytes
    classes: bytes
    counts: bytes
    totals: bytes
    hits: bytes
    samples: bytes = b""


class RowsState(Part, tag="rows"):
    keys: bytes
    lengths: bytes
    owners: bytes
    values: bytes
    hits: bytes


class HashedState(Part):
    rows: RowsState
    totals: bytes
    crowded: bool


class LevelState(Part):
    band: Annotated[int, Meta(ge=0, le=100)]
    plain: GaussianState
    logs: GaussianState


class NumbersState(Part, tag="numbers"):
    levels: list[LevelState]
    buckets: HashedState
    ranks: bytes = b""  # of the buckets, in order
    moments: bytes = b""  # of each one's values
    codes: HashedState | None = None  # the whole numbers


class TextsState(Part, tag="texts"):
    tokens: TokenState
    wholes: HashedState | None
    pairs: HashedState | None
    grams: HashedState | None
    samples: bytes = b""  # that had the field, by class


class VectorState(Part):
    """`calibrated/vectors.py` says what these are."""

    width: Annotated[int, Meta(ge=1, le=4096)]
    samples: Count
    total: Amount
    weights: bytes
    squares: bytes
    means: bytes
    spread: bytes
    age: Count = 0
    origin: bytes = b""
    factor: bytes = b""


class FieldState(Part):
    numbers: GaussianState | HistogramState | NumbersState | None
    tokens: TokenState | TextsState | None
    vector: VectorState | None = None


class ClockState(Part):
    kind: Literal[0, 1, 2]
    now: Annotated[float, Meta(ge=-1e100, le=1e100)]
    slack: Amount


class EngineState(Part, tag="naive"):
    clock: ClockState
    labels: Keys
    weights: bytes
    names: Keys
    fields: list[FieldState]
    ignored_names: Keys
    ignored_counts: list[Count]
    dropped_values: Count
    evicted_tokens: Count

    def relabel(self, change: Callable[[Any], Any]) -> None:
        """Classes that get the same label become one when the state is merged into a model."""
        self.labels = Keys(map(change, self.labels.items))


# A column: its field's index, and whether it is that field's numbers or its tokens.
Place = tuple[Count, bool]


class NodeState(Part):
    place: Place
    categories: Keys
    edges: bytes
    room: Count


class SparseCounts(Part):
    present: bytes
    counts: bytes


class NetworkState(Part, tag="network"):
    naive: EngineState
    nodes: list[NodeState]
    naive_only: list[Place]
    depth: Count
    pairs: SparseCounts
    parents: list[tuple[int, list[int]]]
    wide: list[SparseCounts]
    keeps_rows: bool
    rows: bytes
    row_classes: bytes
    row_weights: bytes
    offered: Count
    seen: Count
    next_review: Count

    def relabel(self, change: Callable[[Any], Any]) -> None:
        self.naive.relabel(change)


class MemoryState(Part):
    axes: Keys
    measures: bytes
    values: bytes
    slots: bytes
    weights: bytes
    moments: bytes
    seen: Count
    next_review: Count


class TreesState(Part):
    sizes: bytes
    lefts: bytes
    axes: bytes
    cuts: bytes
    slots: bytes
    tallies: bytes
    grown: Count
    next_growth: Count


class CovarianceState(Part):
    width: Count
    weights: bytes
    moments: bytes
    log_peaks: bytes
    means: bytes
    squares: bytes
    factors: bytes
    fitted: Count
    next_fit: Count


class RecallState(Part, tag="recall"):
    rows: MemoryState
    trees: TreesState
    covariance: CovarianceState


class WeightsState(Part):
    keys: list[Keys]
    table: bytes
    samples: Amount
    run: Count = 0
    surprise: Amount = 0.0


class BlendState(Part, tag="blend"):
    labels: Keys
    class_weights: bytes
    members: list[EngineState | NetworkState | RecallState | RowsState]
    weights: WeightsState
    biases: bytes  # for each of `class_labels`, its bias and that one's sum of squared gradients
    fits: bytes = b""  # see `weighing/fits.py`
    seen: Count = 0

    def class_labels(self) -> list[Any]:
        """A blend with no classes of its own has those of its first member."""
        lead = self.members[0] if self.members else None
        return self.labels.items or (lead.labels.items if isinstance(lead, EngineState) else [])

    def relabel(self, change: Callable[[Any], Any]) -> None:
        self.labels = Keys(map(change, self.labels.items))
        for member in self.members:
            if isinstance(member, EngineState | NetworkState):
                member.relabel(change)


class TenantState(Struct, array_like=True, gc=False):
    """`_tenants/cells.py` says what the cells are, and `given.py` what the log and the folded tables are."""

    labels: tuple[Any, ...]  # the garbage collector would stop all threads to walk so many lists
    cells: bytearray
    log: bytearray = field(default_factory=bytearray)
    logged: Count = 0  # bytes of the log that count
    folded: tuple[bytes, ...] = ()
    aliases: tuple[tuple[Any, Any], ...] = ()  # shared classes, each with the tenant's name for it, or None
    seen: Count = 0
    crowded: bool = False
    fits: bytes = b""  # of its samples of private classes


class Roster:
    """The tenants by name, and the changes of label that are to be made as they are merged into a model."""

    def __init__(self, records: dict[str, TenantState]) -> None:
        self.records = dict(records)
        self.changes: list[dict[Any, Any]] = []


class TenantsState(Part, tag="tenants"):
    shared: BlendState
    weights: WeightsState
    tenants: Roster
    listed: list[str] = []  # the names of the shared classes, with those that a rename or a plain model added
    widths: list[tuple[Count, Count]] = []  # of the vectors, each after the hash of its path

    def relabel(self, change: Callable[[Any], Any]) -> None:
        labels = {label for tenant in self.tenants.records.values() for label in tenant.labels}
        labels.update(self.shared.class_labels())
        if changes := {label: new for label in labels if (new := change(label)) != label}:
            self.tenants.changes.append(changes)
        self.shared.relabel(change)


ModelState = EngineState | NetworkState | BlendState | TenantsState


class Replay(Part):
    """The latest events of a history, which a host that goes on from it will read again."""

    since: float
    until: float
    events: Count  # that are still to come


class HistoryState(Part):
    """A table is a list of pages. `history/ledger.py` and `history/labels.py` say what their rows hold."""

    fields: list[str]
    spans: list[str]
    max_entities: Count
    evicted: Count
    origin: float
    latest: float
    replay: Replay | None
    classes: list[str]
    codes: dict[str, int]
    keys: bytes
    older: bytes
    activity: list[bytes]
    labels: list[bytes]
    numbers: dict[str, list[bytes]]
    owners: list[bytes] = []
    own_classes: dict[int, tuple[str, ...]] = {}


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise SnapshotError(f"the snapshot is inconsistent: {problem}")


def require_distinct(keys: Keys, what: str) -> None:
    require(len(set(keys.items)) == len(keys.items), f"{what} are repeated")


def pack(values: Any, dtype: str = "<f8") -> bytes:
    return np.asarray(values, dtype).tobytes()


def hand_over(values: Array, dtype: str = "<f8") -> bytes:
    """`pack` with no copy, for a large array that nothing else refers to."""
    return cast(bytes, np.asarray(values, dtype).view("u1").data)


def unpack(data: bytes, size: int, dtype: str = "<f8", low: float = 0, high: float = MAX_STORED) -> Array:
    """A checked, writable array. Bounds checks are off in the kernels, so all loading comes this way."""
    require(len(data) == size * np.dtype(dtype).itemsize, "an array has the wrong length")
    values = np.frombuffer(data, dtype).astype(dtype.lstrip("<"))
    require(not size or low <= values.min().item() <= values.max().item() <= high, "a number is out of range")
    return values
