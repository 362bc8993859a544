"""The command that scores several models side by side."""

import argparse
import dataclasses
import json
import shlex
from typing import Annotated, Any, NoReturn

import typer

from streamnb._hosting import Model, event_fields_of, quote

from ..backtest.options import BacktestOptions
from ..decisions.options import RuleOptions
from ..errors import UsageError
from ..events.reserved_fields import ReservedFields
from ..files.options import FileOptions
from ..web.report import write_report
from . import display
from . import parameters as p
from .models import ModelOptions, build_model
from .outputs import check_outputs
from .trials import Files, Report, Trial, run_trials

_USUAL_CANDIDATES = ["--model naive", "--model calibrated", "--model ensemble"]

Candidates = Annotated[
    list[str] | None,
    typer.Option(
        help="A model's options, such as '--model calibrated --half-life 5000'. Repeatable; "
        "by default naive, calibrated and ensemble.",
        metavar="OPTIONS",
    ),
]


def compare(
    files: Files,
    shared: ModelOptions,
    fields: ReservedFields,
    labels: BacktestOptions,
    reading: FileOptions,
    rule: RuleOptions,
    candidate: Candidates = None,
    report: Report = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list of reports.")] = False,
    config: p.Config = None,
) -> None:
    if not candidate and shared.load:
        raise UsageError("--load fixes the kind of model, so name what to compare with --candidate")
    candidates = [(text, *_model_of(text, shared)) for text in candidate or _usual_candidates(shared, rule)]
    check_outputs({"--report": report}, [*files, config, *(options.load for _, options, _ in candidates)])
    remembered = {fields.defaulting_to(model) for _, _, model in candidates if event_fields_of(model)["label"]}
    if len(remembered) > 1:
        raise UsageError("the models remember different fields, so give --label, --id-field and --time-field")
    fields = remembered.pop() if remembered else fields
    trials = [Trial(model, fields, labels, rule, text) for text, _, model in candidates]
    with display.progress(lambda: f"{trials[-1].monitor.events:,} events"):
        run_trials(trials, files, fields, reading)
    if report:
        write_report(report, files, [trial.page_data() for trial in trials])
    reports = [{"candidate": trial.name} | trial.report() | {"seconds": trial.seconds} for trial in trials]
    if as_json:
        print(json.dumps(reports), flush=True)
    else:
        display.show_comparison(reports)


def _usual_candidates(shared: ModelOptions, rule: RuleOptions) -> list[str]:
    """Only one kind of model has tenants, and then the question is what they should share."""
    if not shared.tenant_field:
        # The naive model reads no vectors, and has no familiarity.
        return _USUAL_CANDIDATES[1:] if shared.embed or rule.unfamiliar else _USUAL_CANDIDATES
    choices = dict.fromkeys(["", str(shared.shared_classes or ""), "all"])
    return [f"--shared-classes {shlex.quote(choice)}" for choice in choices]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        flags = ", ".join("--" + field.name.replace("_", "-") for field in dataclasses.fields(ModelOptions))
        raise UsageError(f"{message}; a candidate takes {flags}")


def _model_of(text: str, shared: ModelOptions) -> tuple[ModelOptions, Model]:
    """A candidate's options replace the command's own, or add to those that can be repeated."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    for field in dataclasses.fields(shared):
        kind, flag = field.metadata["flag"].kind, "--" + field.name.replace("_", "-")
        reading: dict[str, Any] = {"action": "append"} if kind == list[str] else {"type": kind}
        parser.add_argument(flag, default=getattr(shared, field.name), **reading)
    try:
        options = ModelOptions(**vars(parser.parse_args(shlex.split(text))))
        if not (options.embed or options.load) and options.embed_model == shared.embed_model:
            options = dataclasses.replace(options, embed_model=None)  # it is meant for other candidates
        return options, build_model(options)
    except ValueError as error:
        raise UsageError(f"--candidate {quote(text)}: {error}") from None
