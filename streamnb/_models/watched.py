"""A model's arguments that are containers. Editing one in place would alter what is saved, but not the model."""

from collections.abc import Mapping
from typing import Any, NoReturn


def _refuse(self: object, *arguments: Any, **keywords: Any) -> NoReturn:
    raise TypeError("a model's argument cannot be changed in place; assign a new value, or build a new model")


class FixedDict(dict[Any, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class FixedList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> Any:
        return list, (list(self),)


def fixed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return FixedDict(value)
    return FixedList(value) if isinstance(value, list) else value
