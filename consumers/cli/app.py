"""The commands, put together."""

import importlib
import re
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from ..errors import UsageError

# Each is the function of that name in its module.
COMMANDS = {
    "demo": ("learning", "Predict, then learn, each event of a real data set, with no broker."),
    "learn": ("learning", "Predict, then learn, each row of some files, and report how well that went."),
    "compare": ("comparing", "Score several models on the same files, in one pass."),
    "predict": ("predicting", "Print one JSON line for each row: its prediction, or why it has none."),
    "produce": ("produce", "Send a file's rows to a topic as JSON events."),
    "consume": ("consume", "Predict and learn each event of a topic, exactly once."),
    "serve": ("serve", "Answer over HTTP from a model file or a daemon's state; or with --learn, learn too."),
    "export": ("operating", "Save the whole model as of the latest checkpoints. The daemon may be running."),
    "checkpoints": ("operating", "List the checkpoints that a state directory keeps."),
    "inspect": ("model_files", "Show what a model has learnt."),
    "merge": ("model_files", "Make one model from several of the same kind and settings."),
}
_SETTING = re.compile(r"^(-X|--client-setting|--registry-setting)=?")
_PARSING = {"allow_extra_args": True}  # `command` refuses them; the parser's own error could show a password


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


def build_app(arguments: Iterable[str]) -> typer.Typer:
    """If the arguments name no command, the commands are only listed, and their slow imports are spared."""
    app = typer.Typer(callback=_start, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    runs_one = not COMMANDS.keys().isdisjoint(arguments)
    for name, (module, summary) in COMMANDS.items():
        app.command(name, help=summary, context_settings=_PARSING)(
            _function(module, name) if runs_one else lambda: None
        )
    return app


def refuse_split_settings(arguments: list[str]) -> None:
    """As in `-X password SECRET` or `-X password= SECRET`. The parser's own error would show the secret."""
    words = [word for argument in arguments for word in _SETTING.split(argument, 1) if word]
    for flag, setting, following in zip(words, words[1:], [*words[2:], "--"], strict=False):
        is_whole = "=" in setting[:-1] or (setting.endswith("=") and following.startswith(("--", "-X")))
        if _SETTING.fullmatch(flag) and not is_whole:
            raise UsageError(f"{flag} must have the form NAME=VALUE, with no space")


def _function(module: str, name: str) -> Callable[..., None]:
    from .parameters import command

    return command(getattr(importlib.import_module(f".{module}", __package__), name))
