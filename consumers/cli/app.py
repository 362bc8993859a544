"""The commands, put together."""

import importlib
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from . import logs

# Each is the function of that name in its module.
COMMANDS = {
    "demo": ("learning", "Predict, then learn, each event of a real data set, with no broker."),
    "learn": ("learning", "Predict, then learn, each row of some files, and report how well that went."),
    "compare": ("comparing", "Score several models on the same files, in one pass."),
    "predict": ("predicting", "Print one JSON line for each row: its prediction, or why it has none."),
    "produce": ("produce", "Send a file's rows to a topic as JSON events."),
    "consume": ("consume", "Predict and learn each event of a topic, exactly once."),
    "serve": ("serve", "Answer over HTTP from a model file or a daemon's state, and follow its changes."),
    "export": ("operating", "Save the whole model as of the latest checkpoints. The daemon may be running."),
    "checkpoints": ("operating", "List the checkpoints that a state directory keeps."),
    "inspect": ("model_files", "Show what a model has learnt."),
    "merge": ("model_files", "Make one model from several of the same kind and settings."),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("streamnb"))
        raise typer.Exit


def _start(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", metavar="", callback=_print_version)
    ] = False,
) -> None:
    """Naive Bayes that learns from a stream."""
    logs.set_up()


def build_app(arguments: Iterable[str]) -> typer.Typer:
    """If the arguments name no command, the commands are only listed, and their slow imports are spared."""
    app = typer.Typer(callback=_start, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    runs_one = not COMMANDS.keys().isdisjoint(arguments)
    for name, (module, summary) in COMMANDS.items():
        app.command(name, help=summary)(_function(module, name) if runs_one else lambda: None)
    return app


def _function(module: str, name: str) -> Callable[..., None]:
    from .parameters import command

    return command(getattr(importlib.import_module(f".{module}", __package__), name))
