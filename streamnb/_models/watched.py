"""A model's arguments that are containers. An edit in place reaches neither the model nor what it saves."""

from collections.abc import Callable, Mapping
from typing import Any

from .._errors import warn_caller


class WatchedDict(dict[Any, Any]):
    given: dict[Any, Any]

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class WatchedList(list[Any]):
    given: list[Any]

    def __reduce__(self) -> Any:
        return list, (list(self),)


def _warning(edit: Callable[..., Any]) -> Callable[..., Any]:
    def warn_and_edit(*arguments: Any, **keywords: Any) -> Any:
        warn_caller("editing a model's argument in place has no effect until it is assigned to the model again")
        return edit(*arguments, **keywords)

    return warn_and_edit


for _name in ("__setitem__", "__delitem__", "clear", "pop", "popitem", "setdefault", "update"):
    setattr(WatchedDict, _name, _warning(getattr(dict, _name)))
for _name in (
    "__setitem__",
    "__delitem__",
    "clear",
    "pop",
    "append",
    "extend",
    "insert",
    "remove",
    "reverse",
    "sort",
):
    setattr(WatchedList, _name, _warning(getattr(list, _name)))


def watched(value: Any) -> Any:
    if not isinstance(value, Mapping | list):
        return value
    copy: Any = WatchedDict(value) if isinstance(value, Mapping) else WatchedList(value)
    copy.given = copy.copy()
    return copy


def as_given(value: Any) -> Any:
    return value.given if isinstance(value, WatchedDict | WatchedList) else value
