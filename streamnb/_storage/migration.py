"""Model files of formats 1 and 2, as what format 3 holds. They are one JSON object, with arrays in base64."""

import msgspec
import numpy as np

from .._core.calibrated.buckets import rank_of
from .._core.state import (
    Amount,
    BlendState,
    Count,
    EngineState,
    Keys,
    NetworkState,
    NumbersState,
    Part,
    RecallState,
    RowsState,
    WeightsState,
    pack,
    require,
    require_distinct,
    unpack,
)
from .._core.values import label_text
from .container import distrusted
from .contents import EventFields, Recipe, Snapshot
from .keys import KeyCodec

_ROW = 16  # the bytes of a weight and its sum of squared gradients


class _Recipe(Part):
    kind: str
    names: list[str]
    values: Keys
    features: Keys | None = None
    models: "list[_Recipe] | None" = None
    rules: int = 1

    def upgraded(self) -> Recipe:
        models = None if self.models is None else [member.upgraded() for member in self.models]
        return Recipe(self.kind, self.names, self.values, self.features, models, self.rules)


class _Member1(Part):
    """The rows of `votes` are its shared weight, its prior's, and then its fields'."""

    model: EngineState | NetworkState
    paths: Keys
    votes: bytes


class _Ensemble1(Part, tag="ensemble"):
    labels: Keys
    weights: bytes
    biases: bytes
    members: list[_Member1]

    def upgraded(self) -> BlendState:
        members = self.members
        require(all(len(member.votes) == _ROW * (2 + len(member.paths.items)) for member in members), "wrong votes")
        blocks = (slice(_ROW), slice(_ROW, 2 * _ROW), slice(2 * _ROW, None))
        weights = WeightsState(
            keys=[member.paths for member in members],
            table=b"".join(member.votes[block] for block in blocks for member in members),
            samples=float(unpack(self.weights, len(self.labels.items)).sum()),
        )
        return BlendState(self.labels, self.weights, [member.model for member in members], weights, self.biases)


class _Weights2(Part):
    """Kind 0 was no kind of term: its own rows were the biases, under the classes' names."""

    keys: list[Keys]
    table: bytes
    samples: Amount
    run: Count = 0
    surprise: Amount = 0.0


def _add_bucket_moments(numbers: NumbersState) -> None:
    """Only each bucket's weight was kept. A variance of -1 says that its values are unknown."""
    rows = numbers.buckets.rows
    buckets = unpack(rows.keys, len(rows.keys) // 8, "<u8", 0, 1600).tolist()
    lengths = unpack(rows.lengths, len(buckets), "<i4", 1, len(rows.values))
    counts = unpack(rows.values, int(lengths.sum()))
    weights = np.bincount(np.repeat(np.arange(len(buckets)), lengths), counts, len(buckets))
    numbers.ranks = pack([rank_of(bucket) for bucket in buckets], "<i4")
    numbers.moments = pack([(weight, 0.0, -1.0, 0.0) for weight in weights.tolist()])


class _Blend2(Part, tag="blend"):
    labels: Keys
    class_weights: bytes
    members: list[EngineState | NetworkState | RecallState | RowsState]
    weights: _Weights2

    def upgraded(self) -> BlendState:
        for member in self.members:
            for field in member.fields if isinstance(member, EngineState) else []:
                if isinstance(field.numbers, NumbersState):
                    _add_bucket_moments(field.numbers)
        old = self.weights
        names, *paths = old.keys
        require_distinct(names, "the names of weights")
        rows = [old.table[start : start + _ROW] for start in range(0, len(old.table), _ROW)]
        first_bias = 2 * len(old.keys)
        first_field = first_bias + len(names.items)
        table = b"".join(rows[1 : len(old.keys)] + rows[len(old.keys) + 1 : first_bias] + rows[first_field:])
        weights = WeightsState(paths, table, old.samples, old.run, old.surprise)
        state = BlendState(self.labels, self.class_weights, self.members, weights, b"")
        biases = dict(zip(names.items, rows[first_bias:first_field], strict=True))
        state.biases = b"".join(biases.get(label_text(label), bytes(_ROW)) for label in state.class_labels())
        return state


class _Snapshot(Part):
    rules: int
    recipe: _Recipe
    state: EngineState | NetworkState | _Ensemble1 | _Blend2


def upgraded(payload: bytes, codec: KeyCodec) -> Snapshot:
    with distrusted():
        old = msgspec.json.decode(payload, type=_Snapshot, dec_hook=lambda _, keys: Keys(codec.decode_all(keys)))
        recipe = old.recipe.upgraded()
        require(old.rules == recipe.newest_rules_version(), "unknown rules for reading values")
        state = old.state.upgraded() if isinstance(old.state, _Ensemble1 | _Blend2) else old.state
    return Snapshot(recipe, state, EventFields())
