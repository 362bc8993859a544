"""Options that several commands share. Each can also come from a STREAMNB_* variable or from --config."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from streamnb._errors import quote

from ..errors import UsageError

MODEL, FILE, KAFKA, LABELS, RUNNING = "Model", "Reading files", "Kafka", "Late labels", "Running"


def option(name: str, text: str, metavar: str | None = None, panel: str | None = None, *flags: str) -> Any:
    variables = [f"STREAMNB_{flag.lstrip('-').replace('-', '_').upper()}" for flag in (name, *flags)]
    return typer.Option(
        f"--{name}",
        *flags,
        help=text,
        metavar=metavar,
        envvar=variables,
        show_envvar=False,
        rich_help_panel=panel,
    )


def _read_config(context: typer.Context, path: Path | None) -> None:
    """The file's values become the defaults, so flags and variables win over them."""
    if path is None:
        return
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
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

Label = Annotated[str, option("label", "The label's dotted path.", "PATH", MODEL)]
TimeField = Annotated[str | None, option("time-field", "The event's time, for --half-life.", "PATH", MODEL)]
IdField = Annotated[str | None, option("id-field", "An id that is passed on as event_id.", "PATH", MODEL)]
Kind = Annotated[
    str | None,
    option(
        "model",
        "naive (default), gaussian, multinomial, bernoulli, complement, categorical, tan, ban, gbn, ensemble.",
        "KIND",
        MODEL,
    ),
]
Features = Annotated[list[str] | None, option("feature", "Override how a field is read.", "PATH=KIND", MODEL)]
Params = Annotated[list[str] | None, option("param", "A model argument, such as alpha=0.5.", "NAME=VALUE", MODEL)]
HalfLife = Annotated[str | None, option("half-life", "Forget: 5000 samples, or 1h of time.", "SPAN", MODEL)]
Load = Annotated[Path | None, option("load", "Start from this model file.", "FILE", MODEL)]

Delimiter = Annotated[str | None, option("delimiter", "Between cells; found if not given.", "CHAR", FILE)]
Decimal = Annotated[str | None, option("decimal", "The decimal mark, '.' or ','.", "CHAR", FILE)]
Encoding = Annotated[str | None, option("encoding", "If not UTF-8, UTF-16 or Windows-1252.", "NAME", FILE)]
Missing = Annotated[list[str] | None, option("missing", "What means missing, in place of NA, ? etc.", "TEXT", FILE)]

_servers = option("bootstrap-servers", "The Kafka brokers.", "HOST:PORT", KAFKA)
Servers = Annotated[str, _servers]
OptionalServers = Annotated[str | None, _servers]
Topic = Annotated[str, option("topic", "The topic of events.", "TOPIC", KAFKA)]
Client = Annotated[str, option("client", "kafka-python or confluent.", "NAME", KAFKA)]
ClientSettings = Annotated[
    list[str] | None,
    option("client-setting", "A client setting, by the client's own name.", "KEY=VALUE", KAFKA, "-X"),
]
StateDir = Annotated[Path | None, option("state-dir", "The checkpoints of a single process.", "DIR", KAFKA)]
StateTopic = Annotated[str | None, option("state-topic", "The checkpoints of a group of workers.", "TOPIC", KAFKA)]

Http = Annotated[str | None, option("http", "Serve predictions, metrics and a live page.", "[HOST:]PORT", RUNNING)]
HttpNoToken = Annotated[bool, option("http-no-token", "Serve other machines with no token.", None, RUNNING)]


def assignments(pairs: list[str] | None, flag: str) -> dict[str, str]:
    """The error does not repeat the text, which may be a password."""
    split = [pair.partition("=") for pair in pairs or []]
    if not all(name and sign for name, sign, _ in split):
        raise UsageError(f"{flag} must have the form NAME=VALUE")
    return {name.strip(): value for name, _, value in split}
