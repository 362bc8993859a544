"""`export` for this host. A checkpoint lacks the last requests that were acknowledged, which are in the journal."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from streamnb import SnapshotError
from streamnb._hosting import ServedModel, notices_to, seal, unseal

from ..decisions.decider import Decider
from ..engine.waiting.store import entries_of
from ..monitoring.monitor import Monitor
from ..sections import updated
from ..state import backup
from ..state.shard import FORMAT_VERSION, Shard
from ..state.waiting import WaitingFolder, saved_waiting
from .journal import Journal, Request, encode
from .options import EVENTS
from .session import Session, options_of

_MAGIC = b"SNBPOSTS"
_PART_BYTES = 1 << 20


class Export(contextlib.ExitStack):
    """Of one checkpoint. It only reads the state directory, so the server may be running."""

    def __init__(self, load: Callable[[], Shard], shard: Shard, state_dir: Path) -> None:
        """`load` gives the shard again, in case the server has let go of that one meanwhile."""
        super().__init__()
        while (waiting := saved_waiting(shard, 0, state_dir)) is None and (
            other := load()
        ).saved_at != shard.saved_at:
            shard = other
        self.shard, self._state_dir = shard, state_dir
        self._waiting: Iterator[Any] | None = waiting
        self._journal = self.enter_context(contextlib.closing(Journal(state_dir, read_only=True)))

    def catch_up(self) -> None:
        """Apply the later requests to the shard, with a temporary copy of its waiting records."""
        shard, journal, waiting = self.shard, self._journal, self._waiting
        if journal.end == shard.offsets[EVENTS]:
            return
        options = options_of(shard, self._state_dir)
        monitor = Monitor(ServedModel(shard.model), options, decider=Decider(options))
        folder = WaitingFolder(None, None, f"export {self._state_dir.resolve()}", options.max_waiting_bytes)
        self.callback(folder.close)
        shard.carried = None if waiting is None else lambda: waiting
        with notices_to(monitor.note_notice):
            session = Session(shard, journal, options, monitor, folder)
            session.replay(lambda cases: None)
        session.report()
        shard.saved_at = max(shard.saved_at or 0, journal.latest_time / 1000)
        session.live.prepare_checkpoint()
        shard.sections = updated(shard.sections, session.sections(0))
        self._waiting = entries_of(folder.database, 0, shard.join.version)

    def backup(self) -> Iterator[bytes]:
        """The file's bytes: as the daemon's, and then the requests that wait or are yet to be applied."""
        yield from backup.parts_of(self.shard, self._waiting)
        # The last one that was applied comes too, since it tells where the journal ends.
        first = min(
            [
                max(self.shard.offsets[EVENTS] - 1, self._journal.start),
                *(offset for _, offset in self.shard.join.reread),
            ]
        )
        part, size = [], 0
        for request in self._journal.requests(first, self._journal.end):
            part.append(request)
            if (size := size + len(request.body) + len(request.replies)) >= _PART_BYTES:
                yield seal(_MAGIC, FORMAT_VERSION, encode(part))
                part, size = [], 0
        for last in [part, []] if part else [[]]:
            yield seal(_MAGIC, FORMAT_VERSION, encode(last))


def requests_in(path: Path) -> Iterator[Request]:
    """Those of a backup. An empty part shows where they end."""
    try:
        with path.open("rb") as file:
            while (data := backup.read_sealed(file)) and not data.startswith(_MAGIC):
                pass
            while part := msgspec.msgpack.decode(
                unseal(_MAGIC, FORMAT_VERSION, data, "list of requests"), type=list[Request]
            ):
                yield from part
                data = backup.read_sealed(file)
    except (SnapshotError, msgspec.MsgspecError) as error:
        raise SnapshotError(f"{path}: {error}") from None
