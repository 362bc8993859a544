"""Which tenant an event belongs to, and the names by which classes are shared."""

from collections.abc import Mapping
from typing import Any

from .._core.values import MAX_TEXT, as_mapping, checked_label_text, native, plain, refusal
from .._errors import InvalidSample, quote


def class_name(label: Any) -> str:
    """1 and 1.0 are one class to a model."""
    label = native(label)
    return checked_label_text(int(label) if isinstance(label, float) and label.is_integer() else label)


def tenant_name(value: Any) -> str | None:
    """7, 7.0 and "7" are one tenant. Nothing else is tidied, or one customer could pass for another."""
    name = value if type(value) is str else plain(value)
    if type(name) is float and name.is_integer() and abs(name) < 2**53:  # a larger one has lost digits
        name = int(name)
    if type(name) is int and name.bit_length() < 3 * MAX_TEXT:
        name = str(name)
    if name is None or (type(name) is str and not name.strip()):
        return None
    if type(name) is not str or len(name) > MAX_TEXT or not (name.isascii() or _is_unicode(name)):
        raise InvalidSample(
            f"a tenant is named by a whole number or a text of up to {MAX_TEXT} characters, not {quote(value)}"
        )
    return name


def _is_unicode(text: str) -> bool:
    return text.encode(errors="ignore").decode() == text


def tenant_in(x: Any, path: Any) -> str | None:
    members = x if type(x) is dict else as_mapping(x)
    value = members[path] if path in members else _nested(members, path)
    try:
        return tenant_name(value)
    except InvalidSample as error:
        raise refusal(path, str(error)) from None


def _nested(members: Mapping[Any, Any], path: Any) -> Any:
    if path in members:
        return members[path]
    dots = [at for at, letter in enumerate(path) if letter == "."] if isinstance(path, str) else []
    inner = ((members.get(path[:at]), path[at + 1 :]) for at in dots)
    found = (_nested(member, rest) for member, rest in inner if isinstance(member, Mapping))
    return next((value for value in found if value is not None), None)
