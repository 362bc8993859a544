"""Commands on saved state. They only read it, so the daemon may be running."""

import contextlib
import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from streamnb import SnapshotError
from streamnb._hosting import label_text, write_atomically

from ..errors import UsageError
from ..kafka.options import ClientOptions
from ..options import KAFKA, REQUIRED, OptionGroup, check_topic_name, instant, iso_time, option, refuse
from ..service.exporting import Export
from ..service.journal import path_in
from ..service.options import is_of_service
from ..state import backup
from ..state.options import StoreOptions
from ..state.shard import Shard
from ..state.state_dir import StateDir, saved_at
from ..state.state_topic import read_shards
from ..state.waiting import saved_waiting
from . import display
from . import parameters as p
from .logs import log
from .outputs import ModelDestination, check_outputs

# Not options of a group: a variable or a config key that is left over must not redirect an export or turn it back.
Save = Annotated[Path | None, typer.Option("--save", help="Write the model to this file.", metavar="FILE")]
Checkpoint = Annotated[
    Path | None, typer.Option("--checkpoint", help="Write a backup: the model with its offsets.", metavar="FILE")
]
At = Annotated[str | None, typer.Option("--at", help="Take the last checkpoint saved by then.", metavar="TIME")]


class DirectoryOption(OptionGroup):
    state_dir: Path = option(REQUIRED, "The checkpoints of a single process.", "DIR", KAFKA, kind=Path)


def export(
    store: StoreOptions,
    kafka: ClientOptions,
    save: Save = None,
    checkpoint: Checkpoint = None,
    at: At = None,
    config: p.Config = None,
) -> None:
    refuse(
        (not (save or checkpoint), "give --save for the model, --checkpoint for a backup, or both"),
        (
            bool(store.state_dir) == bool(store.state_topic) or (store.state_topic and not kafka.bootstrap_servers),
            "give either --state-dir, or --bootstrap-servers and --state-topic",
        ),
        (at is not None and store.state_topic, "--at needs --state-dir: a state topic keeps no older checkpoints"),
    )
    state = StateDir(store.state_dir) if store.state_dir else None
    own_files = [*state.files(), state.path / "lock", path_in(state.path)] if state else []
    check_outputs({"--save": save, "--checkpoint": checkpoint}, [config, *own_files])
    with ModelDestination(save) as destination, contextlib.ExitStack() as stack:
        parts = None
        if state:
            whole = _from_directory(state, at)
            if is_of_service(whole.identity) and (checkpoint or at is None):
                source = stack.enter_context(Export(lambda: _from_directory(state, at), whole, state.path))
                if at is None:
                    source.catch_up()
                whole, parts = source.shard, source.backup()
        else:
            shards = _from_topic(str(store.state_topic), kafka)
            whole = backup.of_workers(shards) if checkpoint else backup.summed(shards)
        if checkpoint:
            write_atomically(checkpoint, parts or backup.parts_of(whole, _waiting_in(state, whole)), 0o600)
        destination.save(whole.model)
    for path in filter(None, (checkpoint, save)):  # only now, since printing ends the command if nobody reads
        display.say_saved(whole.model, path)
    if at is not None and whole.saved_at:
        print(f"from the checkpoint of {iso_time(whole.saved_at)}")


def _from_directory(store: StateDir, at: str | None) -> Shard:
    if shard := store.load(math.inf if at is None else instant(at, "--at")):
        return shard
    if at is not None and (files := store.files()):
        first = iso_time(saved_at(files[0]))
        raise UsageError(f"{store.path} has no checkpoint from {at} or earlier; its first is of {first}")
    raise UsageError(f"there is no checkpoint in {store.path}")


def _waiting_in(store: StateDir | None, shard: Shard) -> Iterator[Any] | None:
    if store is None or not shard.identity.get("label_topic"):
        return None
    if (waiting := saved_waiting(shard, 0, store.path)) is None:
        log.warning("the waiting records of this checkpoint are not on this disk, so a restore reads their topics")
    return waiting


def _from_topic(name: str, kafka: ClientOptions) -> dict[int, Shard]:
    check_topic_name(name)
    with kafka.connected() as client:
        shards = read_shards(client, name)
    refuse((not shards, f"there is no checkpoint in {name}"))
    return shards


def checkpoints(
    store: DirectoryOption,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON list.")] = False,
    config: p.Config = None,
) -> None:
    if not os.access(store.state_dir, os.R_OK | os.X_OK) or not store.state_dir.is_dir():
        raise UsageError(f"cannot read the state directory {store.state_dir}")
    found = []
    for file in StateDir(store.state_dir).files():
        with contextlib.suppress(FileNotFoundError):  # a running daemon thinned it away
            found.append(_described(file))
    if as_json:
        print(json.dumps(found))
        return
    for entry in found:
        print(f"{entry['saved_at']}  {entry['file']}  {entry['bytes']:>11,} bytes  {_contents(entry)}")
    print(f"{len(found)} checkpoints, {sum(entry['bytes'] for entry in found):,} bytes")


def _described(file: Path) -> dict[str, Any]:
    time, data = saved_at(file), file.read_bytes()
    entry = {"saved_at": iso_time(time), "file": file.name, "bytes": len(data)}
    try:
        shard = Shard.from_bytes(data)
    except SnapshotError as error:
        return entry | {"classes": None, "offsets": None, "error": str(error)}
    return entry | {
        "classes": {label_text(label): weight for label, weight in shard.model.class_counts.items()},
        "offsets": {str(partition): offset for partition, offset in shard.offsets.items()},
        "error": None,
    }


def _contents(entry: dict[str, Any]) -> str:
    return (
        entry["error"] or f"{len(entry['classes']):,} classes, a weight of {sum(entry['classes'].values()):,.10g}"
    )
