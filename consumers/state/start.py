"""Where a shard comes from: the saved one under this run's settings, or a new one."""

import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from streamnb._hosting import Model, empty_like, with_settings_of

from ..errors import UsageError
from ..events.options import FormatOptions
from ..kafka import ports
from ..kafka.ports import Topics
from ..options import iso_time
from ..pipeline.options import LabelOptions
from ..records import Offsets, Partition
from .backup import Backup, read_model_or_backup
from .options import StateOptions
from .renames import Renames
from .shard import Origin, Shard

log = logging.getLogger("streamnb")


def _offsets_at(start: float, client: ports.Client, partitions: list[Partition]) -> Offsets:
    if start > time.time():
        log.warning("--start-at is in the future (it is UTC unless it names a zone), so it acts as latest")
        return client.offsets(partitions, earliest=False)
    offsets = client.offsets_at(partitions, max(round(start * 1000), 0))
    firsts = client.offsets(partitions, earliest=True)
    if cut := [str(p) for p in partitions if 0 < firsts[p] == offsets[p]]:
        log.warning(
            "%s kept nothing from before --start-at, so retention may have removed later records too", cut[0]
        )
    return offsets


class Start:
    """A new state has learnt what is in --load, or else in `model`: once, however many shards it has."""

    def __init__(self, model: Model, options: StateOptions, identity: dict[str, Any]) -> None:
        self._options = options
        self._identity = identity
        self._for_workers = options.state_topic is not None
        self._follows_table = isinstance(options, FormatOptions) and options.envelope == "debezium"
        self._skips = options.rules().skip if isinstance(options, LabelOptions) else []
        self._renames = Renames(options.rename_class)
        self._is_first = True
        loaded, self._backup = read_model_or_backup(Path(options.load)) if options.load else (model, None)
        try:
            self._seed = with_settings_of(loaded, model)
        except ValueError as error:
            raise UsageError(f"{options.load} and this run differ: {error}") from None
        self._stand_ins: dict[int, Model] | None = None
        self.template = empty_like(self._seed)
        self.says_where = self._backup is not None or options.start_at is not None
        if self._for_workers and options.keep != StateOptions.keep:
            log.warning(
                "--keep is not used: a state topic keeps no history, so take backups with export --checkpoint"
            )

    def adopted(self, saved: Shard, what: str = "the saved state") -> Shard:
        saved.adopt(self._identity, self.template, what)
        self._renames.apply(saved)
        return saved

    def shards(
        self,
        saved: Mapping[int, Shard | None],
        sibling: Callable[[], Shard | None],
        client: ports.Client,
        topics: Topics,
    ) -> dict[int, Shard]:
        """`sibling` gives any shard that workers have saved. It tells how their state began."""
        shards = {number: self.adopted(shard) for number, shard in saved.items() if shard}
        if new := [number for number in saved if number not in shards]:
            shards |= self._new_shards(new, sibling(), client, topics)
        elif shards and self._is_first:
            self._say_what_is_unused(shards[min(shards)].origin or Origin())
        if shards and self._is_first:
            has_read = [shard for number, shard in shards.items() if number not in new or self._backup]
            self._warn_of_late_skips({p: at for shard in has_read for p, at in shard.offsets.items()}, client)
        if shards:
            self._is_first = False
            self._renames.warn_of_unknown_classes()
        return dict(sorted(shards.items()))

    def _say_what_is_unused(self, origin: Origin) -> None:
        if self._backup and self._backup.digest != origin.backup:
            log.warning("%s is not restored, since state exists: give it an empty store", self._backup.path)
        elif self._seed.classes_ or self.says_where:
            log.info(
                "going on from the saved state; --load, --start-at and a Consumer's model only begin a new one"
            )

    def _warn_of_late_skips(self, applied: Offsets, client: ports.Client) -> None:
        """--skip unlearns nothing, so a roll-back from too late a checkpoint would look as if it had worked."""
        labels = self._identity["label_topic"] or self._identity["topic"]
        partitions = [partition for partition in applied if partition.topic == labels]
        for span in self._skips if partitions else []:
            firsts, ends = (client.offsets_at(partitions, moment) for moment in span)
            if any(firsts[p] < min(applied[p], ends[p]) for p in partitions):
                log.warning(
                    "this state had already read labels within --skip %s, and keeps any that it learnt then; "
                    "to undo those, --load a checkpoint from before them into a new state",
                    "/".join(iso_time(moment / 1000) for moment in span),
                )

    def stand_ins(self) -> dict[int, Model]:
        """What to predict with in place of the shards that no worker has saved yet."""
        if self._stand_ins is None:
            parts = self._backup.parts() if self._backup else {}
            models = {number: part.model for number, part in parts.items()} or {0: self._seed}
            self._stand_ins = {n: self.adopted(Shard(model, self._identity)).model for n, model in models.items()}
        return self._stand_ins

    def _new_shards(
        self, numbers: list[int], sibling: Shard | None, client: ports.Client, topics: Topics
    ) -> dict[int, Shard]:
        digest = self._backup.digest if self._backup else None
        if sibling is None:
            loaded = self._loaded(topics)
            origin = self._origin(sorted(loaded), client, topics)
        else:
            origin = sibling.origin or Origin(loaded=[0] if self._seed.classes_ and not digest else [])
            loaded = self._loaded(topics) if origin.backup == digest and {*numbers} & {*origin.loaded} else {}
        # So that all shards read values by the same rules, and labels as the same classes.
        pattern = sibling or next(iter(loaded.values()), Shard(self.template, self._identity))
        shards = {}
        for number in numbers:
            if number not in origin.loaded:
                shard = self.adopted(Shard(empty_like(pattern.model), self._identity, renames=pattern.renames))
            elif number in loaded:
                shard = loaded[number]
            else:
                raise UsageError(
                    f"this state began with a --load that shard {number} has yet to get: give the same"
                )
            shards[number] = self._placed(shard, number, origin, topics)
        return shards

    def _placed(self, shard: Shard, number: int, origin: Origin, topics: Topics) -> Shard:
        partitions = [p for topic in topics.values() for p in topic.partitions]
        own = [p for p in partitions if p.number == number] if self._for_workers else partitions
        offsets = dict(origin.offsets)
        # A partition that the origin does not know was added since, so all of it is new.
        shard.offsets = {p: offsets.get(p, 0) for p in own} if offsets else {}
        shard.topic_ids = dict(origin.topic_ids)
        shard.origin = origin if self._for_workers else Origin(backup=origin.backup)
        shard.changed = True
        return shard

    def _origin(self, loaded: list[int], client: ports.Client, topics: Topics) -> Origin:
        if self._backup is None:
            offsets = self._start_offsets(client, topics)
            ids = {name: topic.id for name, topic in topics.items()} if offsets else {}
            return Origin(sorted(offsets.items()), ids, loaded)
        if self._options.start_at is not None:
            log.warning("--start-at is not used: the backup %s says where to go on", self._backup.path)
        whole = self._backup.whole()
        return Origin(sorted(whole.offsets.items()), whole.topic_ids, loaded, self._backup.digest)

    def _start_offsets(self, client: ports.Client, topics: Topics) -> Offsets:
        partitions = [partition for topic in topics.values() for partition in topic.partitions]
        if (start := self._options.start_time()) is not None:
            return _offsets_at(start, client, partitions)
        if self._options.start_at == "latest":
            return client.offsets(partitions, earliest=False)
        is_doubtful = self._options.load and self._seed.classes_ and self._options.start_at is None
        if is_doubtful and client.offsets(partitions, earliest=True) != client.offsets(partitions, earliest=False):
            log.warning(
                "%s has no offsets, so the topic is read from its start, and what the model knows of it is learnt "
                "twice; --start-at says where to begin, and export --checkpoint makes a backup with offsets",
                self._options.load,
            )
        return {}

    def _loaded(self, topics: Topics) -> dict[int, Shard]:
        """The shards of a new state that do not begin empty."""
        if self._backup is None:
            return {0: self.adopted(Shard(self._seed, self._identity))} if self._seed.classes_ else {}
        parts = self._backup.parts()
        shards = parts if parts and self._for_workers else {0: self._backup.whole()}
        for shard in shards.values():
            shard.identity = shard.identity | {"group": self._identity["group"]}
            self.adopted(shard, f"the backup {self._backup.path}")
        if bool(parts) != self._for_workers:
            self._check_move(self._backup)
        elif max(shards) >= (size := min(topic.size for topic in topics.values())):
            raise UsageError(
                f"the backup {self._backup.path} has a shard for partition {max(shards)}, and the topic has "
                f"only {size}; restore it to a --state-dir first"
            )
        return shards

    def _check_move(self, backup: Backup) -> None:
        """Between the two kinds of store. An event can be unlearnt only by the shard that learnt it."""
        if self._identity["label_topic"]:
            reason = (
                "with late labels, one process joins across partitions and a worker within one, "
                "so they disagree on what the waiting events have taught"
            )
        elif self._for_workers and self._follows_table:
            reason = (
                "a row that changes must be unlearnt by the shard that learnt it, and one model cannot be split"
            )
        else:
            if not self._for_workers:
                log.warning("the model has all that the workers learnt, but the scores go on from shard 0's alone")
            return
        kind = "--state-dir" if self._for_workers else "--state-topic"
        raise UsageError(f"the backup {backup.path} can only go on in a {kind}: {reason}")
