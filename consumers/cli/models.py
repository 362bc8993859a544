"""From the model options to a model."""

import datetime
import json
import os
import re
from pathlib import Path
from typing import Any

from streamnb import load as load_file
from streamnb._errors import quote
from streamnb._models.base import Model

from ..daemon.options import seconds
from ..errors import UsageError
from .parameters import assignments


def literal(text: str) -> Any:
    """The value that the text has as JSON, or else the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def load_model(path: Path) -> Model:
    try:
        return load_file(path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def check_destination(path: Path | None) -> None:
    """Before the work, not after it."""
    if path is not None and (path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK)):
        raise UsageError(f"cannot write --save {path}: it must be a file in a writable folder")


def build_model(
    kind: str | None,
    features: list[str] | None,
    params: list[str] | None,
    half_life: str | None,
    load: Path | None,
) -> Model:
    """With `load`, the file's own settings are the defaults."""
    loaded = load_model(load) if load else None
    kind = kind or (loaded._kind if loaded else "naive")
    if kind not in Model._kinds:
        raise UsageError(f"--model must be one of {', '.join(Model._kinds)}, not {quote(kind)}")
    base = loaded if loaded and loaded._kind == kind else Model._kinds[kind]()
    accepted = base._arguments()
    changes = {name: literal(value) for name, value in assignments(params, "--param").items()}
    if features:
        changes["features"] = dict(accepted.get("features") or {}) | assignments(features, "--feature")
    if half_life is not None:
        in_samples = re.fullmatch(r"\d+\.?\d*", half_life)
        changes["half_life"] = (
            float(half_life) if in_samples else datetime.timedelta(seconds=seconds(half_life, "--half-life"))
        )
    if unknown := [name for name in changes if name not in accepted]:
        raise UsageError(f"--model {kind} has no argument {quote(unknown[0])}; it has {', '.join(accepted)}")
    try:
        model = base._empty(**changes)
    except ValueError as error:
        raise UsageError(str(error)) from None
    try:
        return loaded._with_settings_of(model) if loaded else model
    except ValueError as error:
        raise UsageError(f"{load} and this run differ: {error}") from None
