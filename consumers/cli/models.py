"""From the model options to a model."""

import datetime
import re
from pathlib import Path

from streamnb._hosting import Model, arguments_of, empty_like, kind_of, kinds, quote

from ..errors import UsageError
from ..options import MODEL, OptionGroup, assignments, literal, option, seconds
from ..state.backup import read_model_or_backup
from ..state.options import LoadOption
from ..steps import StepOptions
from ..tenants import TenantOptions, starting_from


class KindOption(OptionGroup):
    model: str | None = option(None, f"One of {', '.join(kinds())}; calibrated by default.", "KIND", MODEL)


class ModelOptions(TenantOptions, StepOptions, LoadOption, KindOption):
    feature: list[str] | None = option(
        None,
        "Read it as gaussian, lognormal, histogram, categorical, multinomial or bernoulli, or ignore it.",
        "PATH=KIND",
        MODEL,
        kind=list[str],
    )
    param: list[str] | None = option(
        None, "A model argument, such as alpha=0.5.", "NAME=VALUE", MODEL, kind=list[str]
    )
    half_life: str | None = option(None, "Forget: 5000 samples, or 1h of time.", "SPAN", MODEL)


def load_model(path: Path) -> Model:
    return read_model_or_backup(path)[0]


def build_model(options: ModelOptions, remembered: Model | None = None) -> Model:
    """The defaults are the settings that a state remembers, or else those of the file to load."""
    load, half_life = options.load, options.half_life
    loaded = load_model(Path(load)) if load else None
    pattern = remembered or loaded
    kind = options.model or (kind_of(pattern) if pattern else "calibrated")
    if kind not in kinds():
        raise UsageError(f"--model must be one of {', '.join(kinds())}, not {quote(kind)}")
    base = pattern if pattern and kind_of(pattern) == kind else kinds()[kind]()
    accepted = arguments_of(base)
    changes = {name: literal(value) for name, value in assignments(options.param, "--param").items()}
    max_entities = changes.pop("max_entities", None)
    changes |= options.tenant_arguments(base)
    if options.feature:
        changes["features"] = dict(accepted.get("features") or {}) | assignments(options.feature, "--feature")
    if half_life is not None:
        in_samples = re.fullmatch(r"\d+\.?\d*", half_life)
        changes["half_life"] = (
            float(half_life) if in_samples else datetime.timedelta(seconds=seconds(half_life, "--half-life"))
        )
    if unknown := [name for name in changes if name not in accepted]:
        raise UsageError(f"--model {kind} has no argument {quote(unknown[0])}; it has {', '.join(accepted)}")
    try:
        model = empty_like(base, **changes)
    except ValueError as error:
        raise UsageError(str(error)) from None
    options.give_history(model, pattern, max_entities)
    options.give_embed(model, pattern)
    try:
        return starting_from(loaded, model) if loaded else model
    except ValueError as error:
        raise UsageError(f"{load} and this run differ: {error}") from None
