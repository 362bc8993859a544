"""Which shard counts, and shards as one model."""

from pathlib import Path

import pytest

import streamnb
from streamnb._hosting import merged
from streamnb._storage.envelope import seal
from streamnb.consumers import ConsumerError
from streamnb.consumers.records import Partition
from streamnb.consumers.state.shard import MAGIC, Shard
from streamnb.consumers.state.shard_log import ShardLog, shard_records
from streamnb.consumers.state.state_dir import StateDir
from tests.streams import taught


def records(version, data):
    chunks, manifest = shard_records(0, version, data, chunk_bytes=3)
    return [*chunks, manifest]


def log_of(messages):
    log = ShardLog()
    for message in messages:
        log.read(10**6, *message)
    return log


def test_a_stalled_owner_cannot_replace_a_newer_shard():
    assert log_of(records((9, 1), b"new owner") + records((2, 50), b"stalled owner")).latest[0][1] == b"new owner"


def test_an_incomplete_shard_is_neither_taken_nor_empty():
    assert log_of(records((1, 1), b"whole") + records((1, 2), b"cut short")[:-1]).latest[0][1] == b"whole"
    assert log_of(records((1, 1), b"lost a chunk")[1:]).broken() == [0]


def test_a_topic_with_other_records_is_refused():
    with pytest.raises(ConsumerError, match="not streamnb's"):
        log_of([(b"user-7", b"{}")])


def test_shards_whose_classes_clash_still_merge():
    template = streamnb.NaiveBayes(max_classes=2)
    models = [taught(template.clone(), [({}, y) for y in labels]) for labels in ([1, "a"], ["1", "b"])]
    assert dict(merged(models, template).class_counts) == {1: 2, "a": 1, "b": 1}


def test_a_newer_checkpoint_is_not_taken_for_damage(tmp_path):
    store = StateDir(tmp_path)
    store.save(0, Shard(streamnb.NaiveBayes(), {}).to_bytes())
    store.load()
    store.save(0, seal(MAGIC, 4, b""))
    with pytest.raises(ConsumerError, match="newer format"):
        store.load()


def test_a_checkpoint_of_format_1_opens_whole():
    shard = Shard.from_bytes((Path(__file__).parent / "saved" / "v1.shard").read_bytes())
    events, labels = Partition("events", 0), Partition("labels", 0)
    assert (shard.offsets, shard.topic_ids) == ({events: 7, labels: 5}, {"events": "1" * 32, "labels": "2" * 32})
    assert (shard.join.oldest, shard.join.reread, shard.join.closed) == ((39_500, 0), [(events, 3)], [(events, 4)])
    assert (shard.identity["label_wait"], dict(shard.model.class_counts)) == (60, {"a": 2, "b": 1})
