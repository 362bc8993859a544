"""Logging in, and running with no more rights than docs/security.md lists."""

import json
import time

import pytest

import streamnb
from streamnb.consumers import ConsumerError
from tests.broker.cluster import assert_equal_models, labelled, offline
from tests.broker.rights import documented, grant, log_in, revoke
from tools.broker import PASSWORD, USER
from tools.ports import free_port

TOKENS = """
import base64, json, time

def token():
    parts = {"alg": "none"}, {"sub": "%s", "exp": time.time() + 600}
    return ".".join(base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") for p in parts) + "."

def with_expiry(config):
    return token(), time.time() + 600
"""


@pytest.fixture
def job(local_job):
    return local_job


def resources(job):
    topics = {
        "": job.topic,
        "label-": job.labels,
        "output-": job.output,
        "dead-letter-": job.dead,
        "state-": job.state,
    }
    return {f"--{role}topic": ("Topic", name) for role, name in topics.items()} | {"--group": ("Group", job.group)}


def grant_documented(job, way):
    rights = [(*resources(job)[option], operation) for option, operation in documented(way)]
    for right in rights:
        grant(job, *right)
    return rights


def use_every_topic(job):
    job.create(job.labels)
    job.options |= {"label_topic": job.labels, "label_wait": "1h", "dead_letter_topic": job.dead}


def send_apart(job, events):
    """The events with their labels on the other topic, and one record for the dead-letter topic."""
    places = [{"key": f"{job.sent}-{i}", "partition": i % 4} for i in range(len(events))]
    job.send([({k: e[k] for k in e if k != "label"}, at) for e, at in zip(events, places, strict=True)] + [b"{"])
    job.send([({"label": e["label"]}, at) for e, at in zip(events, places, strict=True)], job.labels)


def test_sasl_over_tls(job, broker):
    job.send(events := labelled(20))
    log_in(job, broker, USER)
    assert PASSWORD not in job.spawn(until_end=True, client_logs=True).ends_with(0)
    job.assert_learnt(events)


def test_a_token_provider_is_named_by_its_module(job, broker, cli, tmp_path):
    job.send(events := labelled(20))
    module = f"tokens_{job.group[:8]}"
    (tmp_path / f"{module}.py").write_text(TOKENS % USER)
    log_in(job, broker, "nobody")
    job.client_settings[job.spelt("sasl.mechanism")] = "OAUTHBEARER"
    name, function = (
        ("oauth_cb", "with_expiry") if job.client == "confluent" else ("sasl_oauth_token_provider", "token")
    )
    assert f"-X {name} {module}:typo" in cli(*job.flags(), f"-X{name}={module}:typo", status=2).stderr
    assert "hunter2" not in cli(*job.flags(), f"-X{name}=hunter2", status=2).stderr
    job.client_settings[name] = f"{module}:{function}"
    job.spawn(until_end=True).ends_with(0)
    job.assert_learnt(events)


def test_each_failure_to_connect_has_its_own_message(job, broker):
    attempts = {
        "does not exist": job.spawn(topic="no-such-topic", state_dir="a"),
        "cannot reach": job.spawn(bootstrap_servers=f"127.0.0.1:{free_port()}", state_dir="b"),
    }
    for message, trusted in [("authentication failed", True), ("not trusted", False)]:
        log_in(job, broker, USER, "hunter2", trusted)
        attempts[message] = job.spawn(client_logs=True, state_dir=message)
    for message, attempt in attempts.items():
        output = attempt.ends_with(1)
        assert message in output.splitlines()[-1]
        assert "hunter2" not in output
    assert "no-such-topic" not in job.admin.list_topics(timeout=10).topics


@pytest.mark.parametrize("setting", ["sasl.pasword", "enable.auto.commit"])
def test_a_wrong_client_setting_is_named_without_its_value(job, cli, setting):
    error = cli(*job.flags(), f"-X{job.spelt(setting)}=hunter2", status=2).stderr
    assert job.spelt(setting) in error
    assert "hunter2" not in error


def test_one_process_needs_no_group_and_warns_of_what_it_cannot_check(job, broker):
    use_every_topic(job)
    send_apart(job, events := labelled(40))
    grant_documented(job, "consume --state-dir")
    log_in(job, broker)
    warnings = job.warnings_of_a_run()
    job.assert_learnt(events)
    assert (len(job.read(job.output)), len(job.read(job.dead))) == (40, 1)
    assert any(f"streamnb-{job.topic}" in text and "lag tools" in text for text in warnings)
    for topic in (job.topic, job.labels, job.output, job.dead):
        assert any(topic in text and "DescribeConfigs" in text for text in warnings)


def test_a_process_that_writes_nothing_needs_only_to_read(job, broker):
    job.send(events := labelled(20))
    grant(job, "Topic", job.topic, "Read")
    log_in(job, broker)
    job.run_to_end(output_topic=None)
    job.assert_learnt(events)


@pytest.mark.parametrize("client", [pytest.param("kafka-python", marks=pytest.mark.slow), "confluent"])
def test_a_worker_needs_each_of_its_documented_rights_and_no_other(job, broker):
    job.as_workers()
    use_every_topic(job)
    rights = grant_documented(job, "A worker")
    log_in(job, broker)
    with pytest.raises(ConsumerError, match=f"cannot create the topic {job.state}: not authorized"):
        job.run_to_end()
    grant(job, "Topic", job.state, "Create")
    send_apart(job, events := labelled(8))
    assert any(job.state in text and "DescribeConfigs" in text for text in job.warnings_of_a_run())
    revoke(job, "Topic", job.state, "Create")
    for kind, name, operation in rights:
        send_apart(job, more := labelled(4, seed=len(events)))
        events += more
        revoke(job, kind, name, operation)
        grant(job, kind, name, "Describe")  # so that it is the work itself that fails, not the look-up
        with pytest.raises(ConsumerError, match=f"{name}.*not authorized.*{kind.lower()}$"):
            job.run_to_end(stall_timeout="30s")
        revoke(job, kind, name, "Describe")
        grant(job, kind, name, operation)
    job.run_to_end()
    job.assert_learnt(events)


def test_produce_and_export_with_their_documented_rights(job, broker, cli, tmp_path):
    job.as_workers()
    options, settings = dict(job.options), dict(job.client_settings)
    grant_documented(job, "produce")
    grant_documented(job, "export`, `serve")
    log_in(job, broker)
    login = ["--bootstrap-servers", broker.secure_address, "--client", job.client]
    login += [f"-X{name}={value}" for name, value in job.client_settings.items()]
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events := labelled(20))))
    cli("produce", "events.jsonl", "--topic", job.topic, *login)
    job.options, job.client_settings = options, settings
    job.run_to_end()
    cli("export", "--state-topic", job.state, "--save", "model.snb", *login)
    assert_equal_models(streamnb.load("model.snb"), offline(events))


@pytest.mark.parametrize("created_again", [False, True], ids=["gone", "created by the broker"])
def test_an_output_topic_that_is_deleted(job, broker, created_again):
    grant_documented(job, "consume --state-dir")
    grant(job, "Topic", job.output, "Create" if created_again else "Describe")
    log_in(job, broker)
    events = labelled(80)
    job.send(events[:40])
    daemon = job.spawn(http=True)
    daemon.until(lambda status: status["events"] == 40)
    job.wait_until_learnt(40)
    job.delete(job.output)
    deleted = time.monotonic()
    job.send(events[40:])
    if created_again:
        job.wait_until_learnt(80)
        assert len({json.loads(message.value())["id"] for message in job.read(job.output)}) == 40
    else:
        assert f"the topic {job.output} does not exist" in daemon.ends_with(1).splitlines()[-1]
    assert time.monotonic() - deleted < 45, "it waited for the sends to time out"
    job.assert_learnt(events if created_again else events[:40])
