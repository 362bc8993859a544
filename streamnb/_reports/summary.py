"""What a model has learnt, as plain data for `streamnb inspect` and the live page."""

import datetime
import math
from typing import Any

import msgspec
import numpy as np

from .._core.arrays import Array
from .._core.calibrated.vectors import Vectors
from .._core.columns.bernoulli import Bernoulli
from .._core.columns.column import Column
from .._core.columns.counts import Counts
from .._core.columns.gaussian import Gaussian
from .._core.columns.histogram import Histogram
from .._core.naive.engine import Engine
from .._core.reading.fields import KINDS, Field
from .._core.values import label_text
from .._models.base import Model
from .explained import cells_of, explained

_TELLING_TOKENS = 10
_KIND_NAMES = {code: name for name, code in KINDS.items()}
_REASONS = {
    "time": "a point in time",
    "features": "set to ignore",
    "max_fields": "past max_fields",
}


def summarise(model: Model, tenant: str | None = None, with_memory: bool = True) -> dict[str, Any]:
    """Fields come most telling first: by `information`, the share of the log loss that each removes alone.

    With tenants all is of the shared counts, except that `classes` are the given tenant's. Only the memory
    takes a walk over all of them.
    """
    core = model._core
    with core.lock:
        engine = core.main_engine()
        stored = engine.fields.stored.values() if engine.classes.known_slots() else []
        fields = [_entry(engine, field) for field in stored]
        counts = model.class_counts if tenant is None else getattr(model, "tenants", {}).get(tenant, {})
        return {
            "model": model._kind,
            "settings": {name: _plain_setting(value) for name, value in model._arguments().items()},
            "classes": {label_text(label): weight for label, weight in counts.items()},
            "fields": sorted(fields, key=lambda entry: -entry["information"]),
            "ignored": [
                {"name": label_text(path), "reason": _REASONS[reason], "values": count}
                for (path, reason), count in engine.ignored.items()
            ],
            "tokens": engine.token_count,
            "evicted_tokens": engine.evicted_tokens,
            "dropped_values": engine.dropped_values,
            **({"memory_bytes": core.memory()} if with_memory else {}),
            **({"history": model._history._summary()} if model._history else {}),
            **({"embed": msgspec.structs.asdict(model._embed._saved)} if model._embed else {}),
            **model._summary_extras(),
        }


def _entry(engine: Engine, field: Field) -> dict[str, Any]:
    """Of a field that has had both numbers and text, the rarer kind is described under `also`."""
    described = [describe(engine, field, column) for column in field.columns()]
    main, *other = sorted(described, key=lambda entry: -sum(own["weight"] for own in entry["by_class"].values()))
    return main | {"information": explained(field)} | ({"also": other[0]} if other else {})


def _plain_setting(value: Any) -> Any:
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():g}s"
    if isinstance(value, dict):
        return {label_text(path): kind for path, kind in value.items()}
    if isinstance(value, list | tuple):
        return [str(member) for member in value]
    return value.item() if isinstance(value, np.generic) else value


def describe(engine: Engine, field: Field, column: Column) -> dict[str, Any]:
    slots = engine.classes.known_slots()
    names = [engine.classes.names[slot] for slot in slots]
    column = column.overview()
    with np.errstate(all="ignore"):
        if isinstance(column, Counts):
            entry = _tokens(column, slots, names)
        elif isinstance(column, Histogram):
            entry = _histogram(column, slots, names)
        elif isinstance(column, Vectors):
            entry = _vectors(column, slots, names)
        else:
            assert isinstance(column, Gaussian)
            entry = _gaussian(column, slots, names)
    if field.kind:
        entry["kind"] = _KIND_NAMES[field.kind]
    return {"name": label_text(field.path), **entry}


def _gaussian(column: Gaussian, slots: list[int], names: list[str]) -> dict[str, Any]:
    weights, means, variances, _ = np.asarray(column.moments)[slots].T
    return {
        "kind": "gaussian",
        "by_class": {
            name: {"weight": weight / column.clock.unit, "mean": mean, "sd": math.sqrt(variance)}
            for name, weight, mean, variance in zip(
                names, weights.tolist(), means.tolist(), variances.tolist(), strict=True
            )
            if weight
        },
    }


def _vectors(column: Vectors, slots: list[int], names: list[str]) -> dict[str, Any]:
    weights = (np.asarray(column.weights)[slots] / column.clock.unit).tolist()
    by_class = {name: {"weight": weight} for name, weight in zip(names, weights, strict=True) if weight}
    return {"kind": "vector", "length": column.width, "by_class": by_class}


def _parts(values: Array, classes: Array, counts: Array) -> Array:
    """Each (value, class) cell's part of the mutual information."""
    by_value, by_class, total = np.bincount(values, counts), np.bincount(classes, counts), counts.sum()
    with np.errstate(all="ignore"):
        parts: Array = counts / total * np.log(counts / by_value.take(values) * (total / by_class.take(classes)))
    return np.nan_to_num(parts)


def _histogram(column: Histogram, slots: list[int], names: list[str]) -> dict[str, Any]:
    lows, _, counts = column.cells()
    by_class = {}
    for name, slot in zip(names, slots, strict=True):
        if weight := counts[:, slot].sum():
            median = lows[np.searchsorted(counts[:, slot].cumsum(), weight / 2)]
            by_class[name] = {"weight": float(weight / column.clock.unit), "median": float(median)}
    return {"kind": "histogram", "by_class": by_class}


def token_cells(column: Counts) -> tuple[Array, Array, Array, Array]:
    """For each token and class that met: the token's index, the class's slot, the count and the information."""
    tokens, classes, counts = cells_of(column)
    return tokens, classes, counts, _parts(tokens, classes, counts)


def _tokens(column: Counts, slots: list[int], names: list[str]) -> dict[str, Any]:
    vocabulary, unit = column.vocabulary, column.clock.unit
    tokens, classes, counts, parts = token_cells(column)
    name_of = dict(zip(slots, names, strict=True))
    telling: dict[int, dict[str, Any]] = {}
    for cell in np.argsort(-parts, kind="stable")[: 3 * _TELLING_TOKENS].tolist():
        if classes[cell] in name_of and len(telling) < _TELLING_TOKENS:
            token = label_text(vocabulary.tokens[tokens[cell]])
            entry = {"token": token, "class": name_of[classes[cell]], "weight": float(counts[cell] / unit)}
            telling.setdefault(tokens[cell], entry)
    totals = np.asarray(vocabulary.totals)[slots]
    several = (totals > 1.001 * np.asarray(column.classes.weights)[slots]).any()
    return {
        "kind": "bernoulli" if isinstance(column, Bernoulli) else "multinomial" if several else "categorical",
        "by_class": {name: {"weight": total / unit} for name, total in zip(names, totals.tolist(), strict=True)},
        "distinct": vocabulary.known,
        "telling": list(telling.values()),
    }
