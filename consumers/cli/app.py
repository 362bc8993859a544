"""The commands, put together."""

from typing import Annotated

import typer

from . import file_commands, kafka_commands, logs

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("streamnb"))
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Naive Bayes that learns from a stream."""
    logs.set_up()


for command in (
    file_commands.demo,
    file_commands.learn,
    file_commands.predict,
    kafka_commands.produce,
    kafka_commands.consume,
    kafka_commands.export,
    file_commands.inspect,
    file_commands.merge,
):
    app.command()(command)
