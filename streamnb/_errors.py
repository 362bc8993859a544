"""The errors that users catch, and their text made safe for a message."""

import reprlib


class InvalidSample(ValueError):
    """A sample or batch that cannot be used. The model is as it was before the call."""

    __module__ = "streamnb"


class SnapshotError(ValueError):
    """A saved model that cannot be read, or a model that cannot be saved."""

    __module__ = "streamnb"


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
