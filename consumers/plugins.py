"""The user's own code, named in an option."""

import importlib
import os
import sys
from typing import Any

from .errors import UsageError


def import_named(name: str, option: str) -> Any:
    """`module:name`, from the Python path or the working directory."""
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        # Not quoted: it may be a token that was given in the place of its provider.
        raise UsageError(f"{option} must be module:name")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise UsageError(f"{option} {name}: {type(error).__name__}: {error}") from None
