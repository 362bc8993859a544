"""What a host needs to prepare a model's input: how it takes each field."""

from collections.abc import Iterable
from typing import Any

from .._batches.class_blocks import ClassBlocks as ClassBlocks
from .._core.reading.fields import KINDS
from .._core.reading.reader import AutomaticReader, CountReader
from .._models.base import Model
from .._tenants.learner import TenantLearner
from .._tenants.names import tenant_name as tenant_name


def takes_tokens(model: Model) -> bool:
    """Whether a sample's keys are tokens, and not fields."""
    return isinstance(model._core.main_engine().reader, CountReader)


def reads_vectors(model: Model) -> bool:
    return model._core.main_engine().reader.vectors is not None


def forgets(model: Model) -> bool:
    """If so, the order of its samples has a meaning."""
    return model._forgets()


def met_paths(model: Model) -> list[str]:
    """The fields that the model has learnt, or has met and ignores."""
    engine = model._core.main_engine()
    paths = (
        *engine.fields.stored,
        *dict(engine.ignored.keys()),
        # Only once it is known to be spelt as in the data: a server matches no other case.
        *(model._history._paths if model._history and model._history._ledger.entities.size else ()),
    )
    return [path for path in paths if isinstance(path, str)]


def reads_amounts(model: Model) -> bool:
    """Whether its rules take a string such as $5 for a number."""
    return model._core.main_engine().fields.rules.number_in("$5") is not None


def input_keys(model: Model) -> list[Any]:
    """The paths, or the tokens, that the model has evidence of."""
    with model._core.lock:
        engine = model._core.main_engine()
        if not takes_tokens(model):
            return list(engine.fields.stored)
        column = engine.reader.bag.tokens
        return [] if column is None else [token for token in column.vocabulary.tokens if token is not None]


def is_declared(model: Model, path: str) -> bool:
    """Whether the user chose how the field is read, by `features` or by the kind of model."""
    with model._core.lock:
        engine = model._core.main_engine()
        return not isinstance(engine.reader, AutomaticReader) or engine.fields.at(path).kind in KINDS.values()


def check_classes(model: Model, labels: Iterable[Any], tenant: str | None = None) -> None:
    """Raises `InvalidSample` unless they can all be classes, together with those that it has."""
    if isinstance(model._core, TenantLearner):
        model._core.check_labels(list(labels), tenant)
    else:
        model._core.classes.check_new(labels)


def labels_of_tenant(model: Model, tenant: str | None) -> list[Any]:
    """Far quicker than `model.tenants`, which adds up their weights. The list is the model's own."""
    record = model._core.tenants.get(tenant)  # type: ignore[attr-defined]
    return [] if record is None else record.labels


def names_id_or_time(model: Model, path: str) -> bool:
    with model._core.lock:
        field = model._core.main_engine().fields.at(path)
        return bool(field.names_id or field.names_time)
