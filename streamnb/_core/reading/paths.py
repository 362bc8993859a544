"""An event's values under the names that a model gives them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..settings import RULES_VERSION
from ..values import MAX_DEPTH
from .numerals import AmbiguousNumber
from .rules import BY_VERSION, ReadingRules


def values_by_path(x: Any, rules: ReadingRules = BY_VERSION[RULES_VERSION]) -> dict[Any, Any]:
    """The strings of a list are one value. Where the objects of a list share a path, the last one stands."""
    return {path: leaf for key, value in x.items() for path, leaf in _leaves(key, value, rules, 1)}


def _leaves(path: Any, value: Any, rules: ReadingRules, depth: int) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, str):
        number = rules.number_in("".join(value).strip())
        yield f"{path}.{number.form}" if isinstance(number, AmbiguousNumber) else path, value
    elif depth >= MAX_DEPTH or not isinstance(value, Mapping | list) or not value:
        yield path, value
    elif isinstance(value, Mapping):
        for key, member in value.items():
            yield from _leaves(f"{path}.{key}", member, rules, depth + 1)
    else:
        if strings := [item for item in value if isinstance(item, str)]:
            yield path, strings
        for position, item in enumerate(value):
            if isinstance(item, Mapping):
                yield from _leaves(path, rules.members(item), rules, depth + 1)
            elif not isinstance(item, str):
                yield from _leaves(f"{path}.{position}", item, rules, depth + 1)
