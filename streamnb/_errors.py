"""The errors that users catch, and their text made safe for a message."""

import inspect
import os
import reprlib
import warnings


class InvalidSample(ValueError):
    """A sample or batch that cannot be used. The model is as it was before the call."""

    __module__ = "streamnb"


class SnapshotError(ValueError):
    """A saved model that cannot be read, or a model that cannot be saved."""

    __module__ = "streamnb"


def warn_caller(message: str) -> None:
    """A warning that points at the user's line, however deep in the library it arose."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


class _Quoter(reprlib.Repr):
    def __init__(self, spelling: dict[bool | None, str]) -> None:
        super().__init__()
        self.maxstring = self.maxother = 80
        self._spelling = spelling

    def repr1(self, x: object, level: int) -> str:
        if isinstance(x, int) and x.bit_length() > 256:
            return f"an integer of {x.bit_length()} bits"
        return self._spelling.get(x, repr(x)) if x is None or isinstance(x, bool) else super().repr1(x, level)


_as_python, _as_json = _Quoter({}), _Quoter({None: "null", True: "true", False: "false"})


def quote(value: object) -> str:
    """Users' data for a message: short, and with control characters escaped."""
    return _as_python.repr(value)


def quote_json(value: object) -> str:
    """The same, for someone who wrote the data as JSON."""
    return _as_json.repr(value)


def printable(value: object) -> str:
    """Users' text for a terminal or log: control characters are escaped."""
    text = str(value)
    return text if text.isprintable() else repr(text)[1:-1]
