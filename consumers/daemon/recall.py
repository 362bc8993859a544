"""What a state remembers, so that a restart or a restore need not repeat it."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from streamnb import SnapshotError
from streamnb._hosting import Model, empty_like

from ..clock import Clock
from ..kafka import ports
from ..state.backup import read_model_or_backup
from ..state.shard import Shard
from ..state.state_dir import StateDir
from ..state.state_topic import latest_shard
from .options import Options

Connect = Callable[[str, str, Mapping[str, Any]], ports.Client]


def recall(
    given: Options, connect: Connect = ports.connect, model: Model | None = None
) -> tuple[Options, Model | None]:
    """The options with the unnamed ones filled in, and an empty model with the state's settings, if any.

    A new state has the fields of the model that it begins from: that of --load, or else `model`.
    """
    model, backup = read_model_or_backup(Path(given.load)) if given.load else (model, None)
    saved = _in_directory(StateDir(given.state_dir)) if given.state_dir else _in_topic(given, connect)
    if saved is None and backup is not None:
        saved = backup.whole()
    if saved is not None:
        options = given.continuing(saved.identity)
    else:
        options = given if model is None else given.defaulting_to(model)
    options.check_labels()
    return options, None if saved is None else empty_like(saved.model)


def may_remember(given: Options) -> bool:
    return bool(given.load or not given.state_dir or StateDir(given.state_dir).files())


def _in_directory(store: StateDir) -> Shard | None:
    for file in reversed(store.files()):
        with contextlib.suppress(SnapshotError, OSError):  # the daemon meets it too, and says so
            return Shard.from_bytes(file.read_bytes())
    return None


def _in_topic(given: Options, connect: Connect) -> Shard | None:
    name = str(given.state_topic)
    with contextlib.closing(connect(given.client, given.bootstrap_servers, given.client_settings or {})) as client:
        return latest_shard(client, name, Clock(), given.group) if client.topic(name) else None
