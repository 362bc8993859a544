"""Whether a file has the fields that a model knows. If it has none, every prediction is the prior."""

import collections
import contextlib
from collections.abc import Collection, Iterable
from typing import Any

from streamnb import InvalidSample
from streamnb._hosting import (
    Model,
    empty_like,
    input_keys,
    notices_to,
    quote,
    summarise,
    takes_tokens,
    unknown_fields,
    values_by_path,
)

from ..errors import UsageError
from ..tenants import tenant_path

_MAX_DEPTH = 32
_JUDGED_EVENTS = 50
_TELLING_VALUES = 10
_UNKNOWN_LISTED = 50


def require_known_field(model: Model, paths: list[str], file: str, hint: str, of_all_rows: bool) -> None:
    used = [key if isinstance(key, str) else f"{key} (not a name)" for key in input_keys(model)]
    if not used or not (of_all_rows or (paths and not takes_tokens(model))):
        return
    if tenant_path(model):  # `used` lacks the fields that only private classes have had
        given = {path: 1 for path in paths if path != tenant_path(model)}
        if len(unknown_fields(model, given)) < min(len(given), _UNKNOWN_LISTED):
            return
    # A list's items are fields below its path, and a dict of counts is one field above its keys.
    if with_parents(used).isdisjoint(paths) and with_parents(paths).isdisjoint(used):
        raise UsageError(
            f"{file} has no field that the model knows, so every prediction would be the prior. "
            f"It has {listed(paths) or 'none'}; the model knows {listed(used)}. {hint}".strip()
        )


def require_same_types(model: Model, events: list[dict[Any, Any]], file: str) -> None:
    """A field that was learnt as numbers and comes as text, or the reverse, would be no evidence."""
    plain = {"tenant": None, "shared_classes": ()} if tenant_path(model) else {}
    events, copy = events[:_JUDGED_EVENTS], empty_like(model, **plain)
    with notices_to(lambda _: None), contextlib.suppress(InvalidSample):
        for event in events:  # so that the values are read by the model's own rules
            copy.learn_one(event, 0, t=0)
    learnt, given = _types(model), _types(copy)
    leaves = (leaf for event in events for leaf in values_by_path(event).items())
    counts = collections.Counter(path for path, value in leaves if value not in (None, ""))
    for path, is_text in given - learnt:
        if (path, not is_text) in learnt - given and counts[path] >= _TELLING_VALUES:
            found, expected = ("text", "numbers") if is_text else ("numbers", "text")
            raise UsageError(f"{file} has {found} in {quote(path)}, where the model has learnt {expected}")


def _types(model: Model) -> set[tuple[str, bool]]:
    """Each field with whether it has text. One that has numbers too comes twice."""
    fields = summarise(model, with_memory=False)["fields"]
    return {(field["name"], "distinct" in part) for field in fields for part in (field, field.get("also", field))}


def with_parents(paths: Iterable[str]) -> set[str]:
    return {path.rsplit(".", cut)[0] for path in paths for cut in range(min(path.count("."), _MAX_DEPTH) + 1)}


def leaf_paths(events: Iterable[Any]) -> list[str]:
    return list({str(path): None for event in events if type(event) is dict for path in values_by_path(event)})


def listed(names: Collection[str], most: int = 10) -> str:
    return ", ".join(map(quote, list(names)[:most])) + (", …" if len(names) > most else "")
