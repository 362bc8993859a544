"""Where a shard comes from: the saved one under this run's settings, or a new one."""

import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from streamnb._hosting import Model, empty_like, history_of

from ..errors import UsageError
from ..kafka import ports
from ..kafka.ports import Topics
from ..options import instant, refuse
from ..records import Offsets
from ..tenants import has_learnt, starting_from
from .backup import Backup, read_model_or_backup
from .options import StateOptions
from .renames import Renames, drop_classes
from .shard import Origin, Shard

log = logging.getLogger("streamnb")


class Start:
    """A new state has learnt what is in --load, or else in `model`: once, however many shards it has."""

    def __init__(
        self, model: Model, options: StateOptions, identity: dict[str, Any], follows_table: bool, accept_gap: bool
    ) -> None:
        self._options = options
        self._identity = identity
        self._for_workers = options.state_topic is not None
        self._follows_table = follows_table
        self._accept_gap = accept_gap
        self._renames = Renames(options.rename_class)
        self._is_first = True
        loaded, self.backup = read_model_or_backup(Path(options.load)) if options.load else (model, None)
        try:
            self._seed = starting_from(loaded, model)
        except ValueError as error:
            raise UsageError(f"{options.load} and this run differ: {error}") from None
        self._stand_ins: dict[int, Model] | None = None
        self.template = empty_like(self._seed)
        self.says_where = self.backup is not None or options.start_at is not None

    def adopted(self, saved: Shard, what: str = "the saved state") -> Shard:
        saved.adopt(self._identity, self.template, what)
        self._renames.apply(saved)
        saved.changed |= drop_classes(saved.model, self._identity.get("drop_class") or [])
        return saved

    def shards(
        self,
        saved: Mapping[int, Shard | None],
        sibling: Callable[[], Shard | None],
        client: ports.Client,
        topics: Topics,
    ) -> dict[int, Shard]:
        """`sibling` gives any shard that workers have saved. It tells how their state began."""
        for shard in filter(None, saved.values()):
            # A state of 0.2.0 may not say what it skipped, so it is taken at the run's word.
            self._refuse_late_skips(shard, shard.identity.get("skip", self._identity["skip"]), client)
        shards = {number: self.adopted(shard) for number, shard in saved.items() if shard}
        if new := [number for number in saved if number not in shards]:
            shards |= self._new_shards(new, sibling(), client, topics)
        elif shards and self._is_first:
            self._check_unused(shards[min(shards)].origin or Origin())
        if shards:
            self._is_first = False
            self._renames.warn_of_unknown_classes()
        return dict(sorted(shards.items()))

    def _check_unused(self, origin: Origin) -> None:
        if self.backup and self.backup.digest != origin.backup:
            raise UsageError(
                f"a state exists, and did not begin from the backup {self.backup.path}: "
                "restore the backup to an empty store, or go on without --load"
            )
        if has_learnt(self._seed) or self.says_where:
            log.info(
                "going on from the saved state; --load, --start-at and a Consumer's model only begin a new one"
            )

    def _refuse_late_skips(self, shard: Shard, skipped: list[str] | None, client: ports.Client) -> None:
        """--skip unlearns nothing, so a roll-back from too late a checkpoint would look as if it had worked."""
        labels = self._identity["label_topic"] or self._identity["topic"]
        partitions = [partition for partition in shard.offsets if partition.topic == labels]
        began = dict(shard.origin.offsets) if shard.origin else {}
        for span in self._identity["skip"] if partitions else []:
            if span in (skipped or []):
                continue
            moments = [round(instant(moment, "--skip") * 1000) for moment in span.split("/")]
            firsts, ends = (client.offsets_at(partitions, moment) for moment in moments)
            if any(max(firsts[p], began.get(p, 0)) < min(shard.offsets[p], ends[p]) for p in partitions):
                raise UsageError(
                    f"this state has already read labels within --skip {span}, and would keep what they taught: "
                    "--load a checkpoint from before them into a new state, or begin the span later"
                )

    def stand_ins(self) -> dict[int, Model]:
        """What to predict with in place of the shards that no worker has saved yet."""
        if self._stand_ins is None:
            parts = self.backup.parts() if self.backup else {}
            models = {number: part.model for number, part in parts.items()} or {0: self._seed}
            self._stand_ins = {n: self.adopted(Shard(model, self._identity)).model for n, model in models.items()}
        return self._stand_ins

    def _new_shards(
        self, numbers: list[int], sibling: Shard | None, client: ports.Client, topics: Topics
    ) -> dict[int, Shard]:
        digest = self.backup.digest if self.backup else None
        if sibling is None:
            loaded = self._loaded(client, topics)
            origin = self._origin(sorted(loaded), client, topics)
        else:
            origin = sibling.origin or Origin(loaded=[0] if has_learnt(self._seed) and not digest else [])
            loaded = (
                self._loaded(client, topics) if origin.backup == digest and {*numbers} & {*origin.loaded} else {}
            )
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
        is_added = offsets and not offsets.keys() >= {*own}
        if is_added and self._for_workers and self._follows_table and not self._accept_gap:
            raise UsageError(
                f"partition {number} was added, so rows would be unlearnt by shards that never learnt them: "
                "start a new state from a new snapshot, or give --accept-gap"
            )
        # A partition that the origin does not know was added since, so all of it is new.
        shard.offsets = {p: offsets.get(p, 0) for p in own} if offsets else {}
        shard.topic_ids = dict(origin.topic_ids)
        shard.origin = origin if self._for_workers else Origin(backup=origin.backup)
        shard.changed = True
        return shard

    def _origin(self, loaded: list[int], client: ports.Client, topics: Topics) -> Origin:
        if self.backup is None:
            offsets = self._start_offsets(client, topics)
            ids = {name: topic.id for name, topic in topics.items()} if offsets else {}
            return Origin(sorted(offsets.items()), ids, loaded)
        if self._options.start_at is not None:
            log.info("--start-at is not used: the backup %s says where to go on", self.backup.path)
        whole = self.backup.whole()
        return Origin(sorted(whole.offsets.items()), whole.topic_ids, loaded, self.backup.digest)

    def _start_offsets(self, client: ports.Client, topics: Topics) -> Offsets:
        partitions = [partition for topic in topics.values() for partition in topic.partitions]
        start, where = self._options.start_time(), self._options.start_at
        if where == "latest":
            return client.offsets(partitions, earliest=False)
        if start is None and self._follows_table and not has_learnt(self._seed):
            # Always named, so that workers can tell a partition that is added later.
            firsts = client.offsets(partitions, earliest=True)
            if any(firsts.values()) and not self._accept_gap:
                raise UsageError(
                    "retention has removed the topic's first changes, so rows would be unlearnt that were never "
                    "learnt: take a new snapshot, and give its time as --start-at"
                )
            return firsts
        if start is None:
            if where is None and has_learnt(self._seed):
                refuse(
                    (
                        client.offsets(partitions, earliest=True) != client.offsets(partitions, earliest=False),
                        f"{self._options.load or 'the model'} may have learnt records that the topic holds, and "
                        "would learn them twice: say where to begin with --start-at earliest, latest or a time",
                    )
                )
            return {}
        refuse((start > time.time(), "--start-at is in the future (a time is UTC unless it names a zone)"))
        offsets = client.offsets_at(partitions, max(round(start * 1000), 0))
        firsts = client.offsets(partitions, earliest=True)
        if (cut := [p for p in partitions if 0 < firsts[p] == offsets[p]]) and not self._accept_gap:
            raise UsageError(
                f"{cut[0]} has kept nothing from before --start-at, so retention may have removed later records "
                "too; --accept-gap begins with what is left"
            )
        return offsets

    def _loaded(self, client: ports.Client, topics: Topics) -> dict[int, Shard]:
        """The shards of a new state that do not begin empty."""
        if self.backup is None:
            is_begun = has_learnt(self._seed) or history_of(self._seed)
            return {0: self.adopted(Shard(self._seed, self._identity))} if is_begun else {}
        parts = self.backup.parts()
        shards = parts if parts and self._for_workers else {0: self.backup.whole()}
        for shard in shards.values():
            self._refuse_late_skips(shard, shard.identity.get("skip"), client)
            shard.identity = shard.identity | {"group": self._identity["group"]}
            self.adopted(shard, f"the backup {self.backup.path}")
        if bool(parts) != self._for_workers:
            self._check_move(self.backup)
        elif max(shards) >= (size := min(topic.size for topic in topics.values())):
            raise UsageError(
                f"the backup {self.backup.path} has a shard for partition {max(shards)}, and the topic has "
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
            return
        kind = "--state-dir" if self._for_workers else "--state-topic"
        raise UsageError(f"the backup {backup.path} can only go on in a {kind}: {reason}")
