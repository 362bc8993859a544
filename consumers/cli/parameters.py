"""From groups of options to flags. Each can also come from a STREAMNB_* variable or from --config."""

import dataclasses
import inspect
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from streamnb._hosting import quote

from ..errors import UsageError
from ..options import REQUIRED, Flag, refuse

NO_VALUE = ""  # the metavar of a switch, for which Typer would show <bool>


def command(function: Callable[..., None]) -> Callable[..., None]:
    """For Typer: each parameter that is a group of options becomes that group's flags."""
    parameters = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if dataclasses.is_dataclass(p.annotation)
    }
    fields = {field.name: field for group in groups.values() for field in dataclasses.fields(group)}

    def run(context: typer.Context, **given: Any) -> None:
        refuse((context.args, "there are too many arguments; is a quote, or the = of NAME=VALUE, missing?"))
        named = {}
        for name, field in fields.items():
            value, parse = given.pop(name), field.metadata["flag"].parse
            if (source := context.get_parameter_source(name)) and source.name != "DEFAULT":
                named[name] = parse(value) if parse and value is not None else value
        for name, group in groups.items():
            given[name] = group(**{f.name: named[f.name] for f in dataclasses.fields(group) if f.name in named})
        function(**given, **{"context": context} if "context" in parameters else {})

    plain = [p.replace(kind=p.KEYWORD_ONLY) for name, p in parameters.items() if name not in [*groups, "context"]]
    plain.append(inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context))
    run.__signature__ = inspect.Signature([*plain, *map(_parameter, fields.values())])  # type: ignore[attr-defined]
    run.__annotations__ = {}
    return run


def _parameter(field: dataclasses.Field[Any]) -> inspect.Parameter:
    flag: Flag = field.metadata["flag"]
    spellings = flag.spellings or ("--" + field.name.replace("_", "-"),)
    option = typer.Option(
        *spellings,
        help=flag.help,
        metavar=NO_VALUE if flag.kind is bool else flag.metavar,
        envvar=["STREAMNB_" + spelling.lstrip("-").replace("-", "_").upper() for spelling in spellings],
        show_envvar=False,
        rich_help_panel=flag.panel,
    )
    kind = flag.kind | None if field.default is None else flag.kind
    default = inspect.Parameter.empty if field.default is REQUIRED else field.default
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def _read_config(context: typer.Context, path: Path | None) -> Path | None:
    """The file's values become the defaults, so flags and variables win over them."""
    if path is None:
        return None
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read --config {path}: {error}") from None
    by_flag = {flag.lstrip("-"): parameter for parameter in context.command.params for flag in parameter.opts}
    # One file may serve several commands, so another command's option is no mistake.
    commands = getattr(context.find_root().command, "commands", {}).values()
    of_any_command = {flag.lstrip("-") for command in commands for option in command.params for flag in option.opts}
    defaults: dict[str, Any] = {}
    for key, value in table.items():
        parameter = by_flag.get(key.replace("_", "-"))
        if key.replace("_", "-") not in of_any_command:
            raise UsageError(f"{path}: there is no option {quote(key)}")
        if parameter is None:
            continue
        texts = (
            _pairs(value)
            if isinstance(value, dict)
            else list(map(_text, value if isinstance(value, list) else [value]))
        )
        if not parameter.multiple and isinstance(value, list | dict):
            raise UsageError(f"{path}: {key} takes one value")
        defaults[str(parameter.name)] = texts if parameter.multiple else texts[0]
    context.default_map = defaults
    return path


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _pairs(table: dict[str, Any], prefix: str = "") -> list[str]:
    """TOML reads a dotted key, such as user.age or sasl.username, as nested tables."""
    return [
        pair
        for key, value in table.items()
        for pair in (
            _pairs(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}={_text(value)}"]
        )
    ]


Config = Annotated[
    Path | None,
    typer.Option(
        "--config",
        help="A TOML file of these options.",
        metavar="FILE",
        envvar="STREAMNB_CONFIG",
        show_envvar=False,
        is_eager=True,
        callback=_read_config,
    ),
]
Save = Annotated[Path, typer.Option("--save", help="Write the model to this file.", metavar="FILE")]
Json = Annotated[
    bool,
    typer.Option(
        "--json", help="Print one JSON object.", metavar=NO_VALUE, envvar="STREAMNB_JSON", show_envvar=False
    ),
]
File = Annotated[str, typer.Argument(help="A CSV, TSV, JSON or Parquet file; - for standard input.")]
ModelFile = Annotated[Path, typer.Argument(help="A saved model.")]
