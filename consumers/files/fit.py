"""Whether a file has the fields that a model knows. If it has none, every prediction is the prior."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from streamnb._hosting import (
    Model,
    input_keys,
    is_declared,
    is_ignored,
    names_id_or_time,
    quote,
    summarise,
    takes_tokens,
)

from ..errors import UsageError

_MAX_DEPTH = 32
_LISTED = 10
_TYPE_NAMES = {str: "text", float: "numbers"}


def misfits(model: Model, paths: list[str], file: str, hint: str, of_all_rows: bool) -> Iterator[str]:
    """Warnings about a partial match. No match at all is an error."""
    used = [key if isinstance(key, str) else f"{key} (not a name)" for key in input_keys(model)]
    if not used or not (paths or of_all_rows):
        return
    unknown = _unrelated(paths, used)
    if len(unknown) == len(paths):
        problem = (
            f"{file} has no field that the model knows, so every prediction would be the prior. "
            f"It has {listed(paths) or 'none'}; the model knows {listed(used)}. {hint}"
        ).strip()
        if of_all_rows or not takes_tokens(model):
            raise UsageError(problem)
        yield problem
    if takes_tokens(model):
        return  # no input has the whole vocabulary, and new words are usual
    if lacking := _unrelated(used, paths):
        where = file if of_all_rows else f"the start of {file}"
        yield f"{where} lacks {len(lacking)} of the model's {len(used)} fields: {listed(lacking)}"
    if new := list(itertools.islice((path for path in unknown if not is_ignored(model, path)), _LISTED + 1)):
        yield f"{file} has fields that the model does not know, which count for nothing: {listed(new)}"


def _lineage(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(".")[0]


def _unrelated(paths: Iterable[str], others: Collection[str]) -> list[str]:
    """A list's items are fields below its path, and a dict of counts is one field above its keys."""
    exact, above = set(others), {part for other in others for part in _lineage(other)}
    return [path for path in paths if path not in above and exact.isdisjoint(_lineage(path))]


def mismatched_types(model: Model, events: Iterable[Any], file: str) -> Iterator[str]:
    """A field that was learnt as numbers and comes as text, or the reverse, is no evidence."""
    types: dict[str, set[type]] = {}
    for path, value in _leaves(events):
        if value is not None and value != "":
            types.setdefault(path, set()).add(float if type(value) is int else type(value))
    learnt = {(field["name"], str if "distinct" in field else float) for field in summarise(model)["fields"]}
    for given, other in itertools.permutations(_TYPE_NAMES):
        paths = [path for path in types if types[path] == {given} and (path, other) in learnt]
        paths = [path for path in paths if not ((path, given) in learnt or is_declared(model, path))]
        if paths := [path for path in paths if not names_id_or_time(model, path)]:
            yield (
                f"the start of {file} has {_TYPE_NAMES[given]} where the model has learnt {_TYPE_NAMES[other]}, "
                f"so these count for nothing: {listed(paths)}"
            )


def leaf_paths(events: Iterable[Any]) -> list[str]:
    return list(dict(_leaves(events)))


def _leaves(events: Iterable[Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for event in events:
        for key, value in event.items() if type(event) is dict else ():
            if type(value) is dict and value and depth < _MAX_DEPTH:
                yield from _leaves([value], f"{prefix}{key}.", depth + 1)
            else:
                yield f"{prefix}{key}", value


def listed(names: Collection[str], most: int = _LISTED) -> str:
    return ", ".join(map(quote, list(names)[:most])) + (", …" if len(names) > most else "")
