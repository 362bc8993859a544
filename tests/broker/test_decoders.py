"""A user's decoder, and what needs a record's headers."""

import collections
import json
import re

import httpx
import pytest

from streamnb.consumers import SKIP, DecoderUnavailable
from tests.broker.cluster import PARTITIONS, labelled, one_client
from tools.ports import free_port
from tools.processes import wait_until


def test_a_decoder_sees_each_record_once_with_its_context_and_may_skip_it(job):
    events, calls = labelled(400), []
    job.send([(event, {"headers": [("kind", b"paid")], "timestamp": 1_700_000_000_000}) for event in events])
    job.send([(b"ping", {"headers": [("kind", b"heartbeat")]})] * 900)

    def decode(value, context):
        calls.append(context)
        return json.loads(value) if dict(context.headers)["kind"] == b"paid" else SKIP

    report = job.run_to_end(decoder=decode)
    assert (report["learned"], report["skipped"], report["rejected"]) == (400, 900, 0)
    assert len({(call.partition, call.offset) for call in calls}) == len(calls) == 1300
    (fifth,) = (call for call in calls if call.key == b"5")
    assert (fifth.topic, fifth.partition, fifth.offset, fifth.timestamp) == (job.topic, 1, 1, 1_700_000_000_000)
    job.assert_learnt(events)


def test_the_label_topic_may_have_its_own_decoder_and_waiting_events_are_decoded_once(job):
    events, calls = labelled(100), collections.Counter()
    job.create(job.labels)
    job.send([{k: event[k] for k in event if k != "label"} for event in events])
    places = [{"key": str(i), "partition": i % PARTITIONS} for i in range(100)]
    job.send([(event["label"].encode(), place) for event, place in zip(events, places, strict=True)], job.labels)

    def decode(value, encoding="utf-8"):
        calls[value] += 1
        return json.loads(value.decode(encoding))

    late = {"label_topic": job.labels, "label_wait": "1h", "label_decoder": lambda value: {"label": value.decode()}}
    assert job.run_to_end(decoder=decode, **late)["learned"] == calls.total() == 100
    job.assert_learnt(events)


def test_a_decoder_that_is_unavailable_is_waited_for(job):
    events, is_down = labelled(200), True

    def decode(value, context):
        if is_down and context.offset >= 20:
            raise DecoderUnavailable("the key server is down")
        return json.loads(value)

    job.send(events)
    with job.running(decoder=decode) as consumer:
        wait_until(lambda: "the key server is down" in str(consumer.status()["warnings"]))
        is_down = False
        wait_until(lambda: consumer.status()["learned"] == 200)
        assert consumer.status()["rejected"] == 0
    job.assert_learnt(events)


def call_a_registry_that_is_down(value):
    httpx.get(f"http://127.0.0.1:{free_port()}/schemas/ids/1", trust_env=False, verify=False)


def hide_the_cause(value):
    try:
        raise ExceptionGroup("both failed", [ValueError(), TimeoutError()])
    except Exception:
        raise RuntimeError("cannot decode") from None


@one_client
@pytest.mark.parametrize("decoder", [call_a_registry_that_is_down, hide_the_cause])
def test_an_os_error_anywhere_in_the_chain_rejects_nothing(job, decoder, caplog):
    events = labelled(300)
    job.send(events)
    with pytest.raises(OSError):
        job.run_to_end(decoder=decoder, dead_letter_topic=job.dead, max_reject_share=1)
    assert job.read(job.dead) == []
    assert re.search(rf"{job.topic}/\d/0: the decoder raised \w+Error", caplog.text)
    job.run_to_end()
    job.assert_learnt(events)


def test_cloud_events_in_both_modes_on_one_topic(job):
    events = labelled(100)
    job.send([(event, {"headers": [("ce_specversion", b"1.0"), ("ce_type", b"paid")]}) for event in events[:50]])
    job.send([{"specversion": "1.0", "type": "paid", "id": "1", "data": event} for event in events[50:]])
    with job.running(state_dir=job.folder / "unaware") as consumer:
        wait_until(lambda: "--envelope cloudevents" in str(consumer.status()["recent_rejects"]))
    assert job.run_to_end(envelope="cloudevents")["rejected"] == 0
    job.assert_learnt(events)
