"""Naive Bayes that learns from a stream."""

import sys as _sys
from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

# Pickles of earlier releases look for their classes in these modules.
_OLD_MODULES = "_classic", "_networks", "_ensemble", "_reports.explanation"
_sys.modules.update({f"{__name__}.{old}": _sys.modules[__name__] for old in _OLD_MODULES})

if _TYPE_CHECKING:
    from ._public import *  # noqa: F403
else:
    # NumPy and river are imported on first use, so that `streamnb --help` answers at once.

    def __getattr__(name: str) -> object:
        if name == "sklearn":
            return _import_module(".sklearn", __name__)
        if name == "__all__" or not name.startswith("_"):
            public = _import_module("._public", __name__)
            globals().update({name: getattr(public, name) for name in [*public.__all__, "__all__"]})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        __getattr__("__all__")
        return sorted(globals())
