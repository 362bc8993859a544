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


_quoter = reprlib.Repr()
_quoter.maxstring = _quoter.maxother = 80


def quote(value: object) -> str:
    """Users' data for a message: short, and with control characters escaped."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    return _quoter.repr(value)


def printable(value: object) -> str:
    """Users' text for a terminal or log: control characters are escaped."""
    text = str(value)
    return text if text.isprintable() else repr(text)[1:-1]
