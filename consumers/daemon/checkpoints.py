"""Checkpointing. Its order is what makes learning exactly-once and predictions at-least-once."""

import contextlib
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import NamedTuple

from ..records import Offsets
from ..sections import updated
from ..state.shard import ShardStore
from .live_shard import LiveShard
from .runtime import Runtime

_WAIT_SECONDS = 0.25


class Saved(NamedTuple):
    offsets: Offsets
    size: int
    at: float  # Unix time
    kept_since: float  # that of the oldest checkpoint that is kept


class Checkpointer:
    """The shards are frozen at once, then encoded and saved in the background, so predictions go on meanwhile.

    `barrier` returns once all that was applied may be saved, or raises. `sections` gives a shard's other parts.
    """

    def __init__(
        self,
        store: ShardStore,
        runtime: Runtime,
        barrier: Callable[[], None],
        sections: Callable[[int], Mapping[str, bytes]],
        while_waiting: Callable[[], None],
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._barrier = barrier
        self._sections = sections
        self._while_waiting = while_waiting
        self.saving: Future[None] | None = None
        self._shards: list[LiveShard] = []
        self._saved = Saved({}, 0, 0.0, 0.0)

    @property
    def is_saving(self) -> bool:
        return self.saving is not None

    def begin(self, shards: Mapping[int, LiveShard]) -> bool:
        """Returns whether there was anything to save."""
        assert self.saving is None
        now = self._runtime.clock.time()
        dirty = {number: live for number, live in shards.items() if live.needs_saving(now)}
        if not dirty:
            return False
        self._barrier()
        now, frozen = self._runtime.clock.time(), {}
        for number, live in dirty.items():
            live.shard.saved_at = now
            live.prepare_checkpoint()
            live.shard.sections = updated(live.shard.sections, self._sections(number))
            frozen[number] = live.shard.frozen()
            live.dirty = False
        offsets = {p: offset for live in shards.values() for p, offset in live.shard.offsets.items()}

        def save() -> None:
            size, kept_since = 0, now
            for number, encode in frozen.items():
                data = encode()
                kept_since = self._store.save(number, data) or now
                size += len(data)
            self._saved = Saved(offsets, size, now, kept_since)

        self._shards = list(dirty.values())
        self.saving = self._runtime.in_background(save)
        return True

    def finish(self, wait: bool) -> Saved | None:
        """What was saved, if a save has ended. Raises what the save raised."""
        if self.saving is None or not (wait or self.saving.done()):
            return None
        while not self._has_ended(self.saving):
            self._while_waiting()
        saving, self.saving = self.saving, None
        saving.result()
        for live in self._shards:
            live.checkpoint_saved(self._saved.kept_since)
        return self._saved

    def abandon(self) -> None:
        """A save that is under way must end, in whatever way, before the store is read again."""
        while self.saving is not None and not self._has_ended(self.saving):
            pass
        self.saving = None

    def _has_ended(self, saving: Future[None]) -> bool:
        with contextlib.suppress(TimeoutError):
            saving.exception(_WAIT_SECONDS)
        return saving.done()
