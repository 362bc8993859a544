"""Where a replica reads its model. A source tells cheaply whether there is a newer one."""

import contextlib
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple, Protocol

from streamnb import SnapshotError
from streamnb._hosting import Model

from ..clock import Clock
from ..errors import ConsumerError
from ..kafka.options import ClientOptions
from ..state.backup import read_model_or_backup, summed
from ..state.shard import Shard
from ..state.state_dir import StateDir
from ..state.state_topic import StateReader


class Loaded(NamedTuple):
    model: Model
    shards: dict[int, Shard]  # none for a model file


class Source(Protocol):
    """Its methods raise `OSError`, `SnapshotError` or `ConsumerError`."""

    name: str

    def version(self) -> Hashable:
        """None if nothing has been saved."""

    def load(self) -> Loaded: ...

    def load_older(self) -> Loaded | None:
        """What to begin with if the latest is damaged."""
        return None

    def close(self) -> None:
        return None


def _stamp(path: Path) -> Hashable:
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class FileSource(Source):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path

    def version(self) -> Hashable:
        return _stamp(self._path)

    def load(self) -> Loaded:
        return Loaded(read_model_or_backup(self._path)[0], {})


class DirectorySource(Source):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._store = StateDir(path)

    def version(self) -> Hashable:
        files = self._store.files()
        return _stamp(files[-1]) if files else None

    def load(self) -> Loaded:
        if not (files := self._store.files()):
            raise ConsumerError("its checkpoints are gone")
        try:
            shard = Shard.from_bytes(files[-1].read_bytes())
        except SnapshotError as error:
            raise SnapshotError(f"{files[-1].name}: {error}") from None
        return Loaded(shard.model, {0: shard})

    def load_older(self) -> Loaded | None:
        shard = self._store.load()
        return Loaded(shard.model, {0: shard}) if shard else None


class TopicSource(Source):
    """After any trouble it connects again, and reads the topic anew."""

    def __init__(self, kafka: ClientOptions, name: str) -> None:
        self.name = name
        self._kafka = kafka
        self._connection = contextlib.ExitStack()
        self._reader: StateReader | None = None

    def version(self) -> Hashable:
        try:
            if self._reader is None:
                client = self._connection.enter_context(self._kafka.connected())
                self._reader = StateReader(client, self.name, Clock())
            self._reader.check_topic()
            self._reader.catch_up()
        except ConsumerError:
            self.close()
            raise
        versions = self._reader.log.versions()
        return (self._reader, *versions.items()) if versions else None

    def load(self) -> Loaded:
        assert self._reader is not None
        shards = self._reader.shards()
        return Loaded(summed(shards).model, shards)

    def close(self) -> None:
        self._reader = None
        self._connection.close()
