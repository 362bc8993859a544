"""Whether a shard's offsets still mean what they did."""

import logging

from ..errors import ConsumerError
from ..kafka.ports import UNKNOWN_ID, re_created
from ..records import Offsets
from .shard import Shard

log = logging.getLogger("streamnb")


def _gap(problem: str, remedy: str, accepted: bool) -> None:
    if not accepted:
        raise ConsumerError(f"{problem}; --accept-gap {remedy}")
    log.warning("%s; accepted by --accept-gap", problem)


def align(shard: Shard, topic_ids: dict[str, str], starts: Offsets, ends: Offsets, accept_gap: bool) -> None:
    """`starts` has all the shard's partitions."""
    before = dict(shard.offsets), dict(shard.topic_ids)
    is_new = not shard.offsets
    for topic, topic_id in topic_ids.items():
        if re_created(shard.topic_ids.get(topic, topic_id), topic_id):
            _gap(
                f"the topic {topic} was deleted and re-created",
                "keeps the model and reads the new topic",
                accept_gap,
            )
            fresh = {p: offset for p, offset in starts.items() if p.topic == topic}
            shard.offsets = {p: offset for p, offset in shard.offsets.items() if p.topic != topic} | fresh
            shard.join.restart_topic(topic)
        if topic_id != UNKNOWN_ID or topic not in shard.topic_ids:
            shard.topic_ids[topic] = topic_id
    for partition, start in starts.items():
        applied, end = shard.offsets.setdefault(partition, start if is_new else 0), ends[partition]
        if applied > end:
            _gap(
                f"{partition} ends at {end}, before the saved offset {applied}", "goes on from its end", accept_gap
            )
            shard.offsets[partition] = end
            shard.join.reread = [pair for pair in shard.join.reread if pair[0] != partition]
            shard.join.runs = [pair for pair in shard.join.runs if pair[0] != partition]
        elif applied < start:
            _gap(_removed(str(partition), applied, start), "skips them", accept_gap)
            shard.offsets[partition] = start
    shard.changed |= before != (shard.offsets, shard.topic_ids)


def align_rebuilding(shard: Shard, starts: Offsets, accept_gap: bool) -> None:
    """The waiting records have to be read again."""
    for partition, offset in shard.join.reread:
        if offset < min(starts.get(partition, 0), shard.offsets.get(partition, 0)):
            problem = _removed(str(partition), offset, starts[partition])
            _gap(f"the waiting records are not on this disk, and {problem}", "skips them", accept_gap)
            shard.join.waiting, shard.changed = None, True
    shard.join.reread = [(p, max(offset, starts[p])) for p, offset in shard.join.reread if p in starts]


def _removed(partition: str, first: int, start: int) -> str:
    return f"retention removed offsets {first} to {start - 1} of {partition}, which are needed"
