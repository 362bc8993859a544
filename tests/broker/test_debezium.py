"""The model follows a table: on a real PostgreSQL with the real connector, and on records captured from those."""

import gzip
import json
import os
import uuid

import pytest

import streamnb
from streamnb.consumers.state.state_dir import StateDir
from tests.broker.cluster import PARTITIONS, one_client
from tests.conftest import unavailable
from tests.events.tables import CAPTURE, assert_follows, captured, history
from tools.debezium import Debezium, Postgres
from tools.java import MissingTools
from tools.processes import wait_until

COLUMNS = """(
    id serial PRIMARY KEY, amount numeric(10, 2) NOT NULL, rate numeric NOT NULL, country text NOT NULL,
    status text NOT NULL DEFAULT 'new', abroad boolean NOT NULL, note text, due date NOT NULL,
    paid timestamp NOT NULL DEFAULT now(), label text
)"""
INSERT = """
INSERT INTO {table} (amount, rate, country, abroad, note, due, label)
SELECT 1 + random() * 900, round((1 + random())::numeric, 1 + i % 4), (ARRAY['FR', 'DE', 'IT'])[1 + i % 3],
       random() < 0.3, (ARRAY['gift for ann', 'rent for may', NULL])[1 + i % 4], date '2025-01-01' + i,
       (ARRAY['ok', 'ok', 'fraud', NULL])[1 + (random() * 3)::int]
FROM generate_series(1, {rows}) i;
"""
CHANGES = """
UPDATE {table} SET label = 'ok' WHERE label IS NULL AND random() < 0.5;
UPDATE {table} SET label = CASE label WHEN 'ok' THEN 'fraud' ELSE 'ok' END WHERE random() < 0.2;
UPDATE {table} SET label = NULL WHERE random() < 0.1;
UPDATE {table} SET amount = amount + 7.5, status = 'edited' WHERE random() < 0.3;
UPDATE {table} SET id = -id WHERE random() < 0.1;
DELETE FROM {table} WHERE random() < 0.15;
"""
# So large that PostgreSQL stores it apart, and leaves it out of the log while it does not change.
LARGE_NOTE = (
    "UPDATE big SET note = (SELECT string_agg(md5(i::text), ' ') FROM generate_series(1, 300) i) WHERE id < 9"
)


def rows_of(database, table):
    return [json.loads(line) for line in database.sql(f"SELECT row_to_json(t) FROM {table} t")]


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("client", ["kafka-python"])
def test_the_model_equals_the_table_after_changes_and_a_kill(job):
    """With STREAMNB_TEST_CAPTURE=1 it also rewrites the capture."""
    wrapped, bare = (f"{name}_{uuid.uuid4().hex[:8]}" for name in ("wrapped", "bare"))
    connectors = {wrapped: {}, bare: {"value.converter.schemas.enable": "false", "decimal.handling.mode": "double"}}
    sizes = {"big": 600, "small": 12, "keys_only": 25, "generated": 30}
    job.create(
        *(f"{prefix}.public.{table}" for prefix in connectors for table in sizes if table != "big"), partitions=1
    )
    job.create(*(f"{prefix}.public.big" for prefix in connectors))
    try:
        database = Postgres()
    except MissingTools as error:
        unavailable(str(error))
    with database:
        for table, rows in sizes.items():
            database.sql(f"CREATE TABLE {table} {COLUMNS}; {INSERT.format(table=table, rows=rows)}")
        for table in ("big", "small", "generated"):
            database.sql(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
        database.sql("ALTER TABLE generated ADD twice float8 GENERATED ALWAYS AS (2 * amount) STORED")

        def churn(table):
            statements = INSERT.format(table=table, rows=sizes[table] // 3) + CHANGES.format(table=table)
            database.sql(f"SELECT setseed(0.5); {statements}")

        with Debezium(job.servers, database, connectors):
            job.options |= {"envelope": "debezium", "topic": f"{wrapped}.public.big"}
            daemon = job.spawn(http=True)
            database.sql(LARGE_NOTE)
            churn("generated")
            churn("big")
            daemon.until(lambda status: status["skipped"] > 0)
            churn("big")
            daemon.kill()
            daemon.wait()
            churn("big")
            churn("small")
            # The last change of all, so once its tombstone is there, so is the rest.
            database.sql("DELETE FROM keys_only WHERE id = 3")
            for prefix in connectors:
                wait_until(
                    lambda prefix=prefix: job.ends(f"{prefix}.public.keys_only")[0] == sizes["keys_only"] + 2
                )
            wait_until(lambda: len({sum(job.ends(f"{prefix}.public.big").values()) for prefix in connectors}) == 1)
        table, small, generated = (rows_of(database, name) for name in ("big", "small", "generated"))

    assert job.run_to_end()["rejected"] == 0
    assert_follows(job.exported(), table)
    refused = job.spawn(topic=f"{bare}.public.keys_only", state_dir=job.folder / "refused")
    assert "REPLICA IDENTITY FULL" in refused.ends_with(1)
    other = {"topic": f"{wrapped}.public.generated", "state_dir": job.folder / "generated", "until_end": True}
    assert "--feature twice=ignore" in job.spawn(**other).ends_with(1)
    job.spawn(**other, feature="twice=ignore").ends_with(0)
    assert_follows(StateDir(other["state_dir"]).load().model, generated, features={"twice": "ignore"})
    job.as_workers()
    job.options["topic"] = f"{bare}.public.big"
    for worker in [job.spawn(until_end=True) for _ in range(2)]:
        worker.ends_with(0)
    assert_follows(job.exported(), table)

    if os.environ.get("STREAMNB_TEST_CAPTURE"):
        topics = {"wrapped": f"{wrapped}.public.small", "bare": f"{bare}.public.small"}
        topics["keys_only"] = f"{bare}.public.keys_only"
        capture = {
            name: [[m.key().decode(), m.value() and m.value().decode()] for m in job.read(topic)]
            for name, topic in topics.items()
        }
        CAPTURE.write_bytes(gzip.compress(json.dumps(capture | {"table": small}).encode(), mtime=0))


@pytest.mark.parametrize(("client", "topic"), [("kafka-python", "wrapped"), ("confluent", "bare")])
def test_captured_changes_give_the_table(job, topic):
    capture = captured()
    job.send([(value, {"key": key, "partition": 0}) for key, value in capture[topic]])
    report = job.run_to_end(envelope="debezium")
    changes = [json.loads(value) for _, value in capture["bare"] if value]
    assert {change["op"] for change in changes} == set("rcud")
    assert (report["rejected"], report["skipped"]) == (0, len(capture[topic]) - len(changes))
    assert len(job.read(job.output)) == sum(change["op"] in "rc" for change in changes)
    assert_follows(job.exported(), capture["table"])


@one_client
def test_a_captured_delete_with_only_its_key_stops_the_daemon(job):
    job.send([(value, {"key": key, "partition": 0}) for key, value in captured()["keys_only"]])
    with pytest.raises(streamnb.consumers.ConsumerError, match="/0/25: a delete does not .* REPLICA IDENTITY FULL"):
        job.run_to_end(envelope="debezium")
    assert job.run_to_end(envelope="debezium", accept_gap=True)["rejected"] == 0


def test_a_compacted_topic_is_refused(job):
    job.create(topic := f"{job.topic}-compacted", config={"cleanup.policy": "compact,delete"})
    with pytest.raises(streamnb.consumers.ConsumerError, match="must not be compacted"):
        job.run_to_end(envelope="debezium", topic=topic)


@one_client
def test_workers_follow_a_table_across_a_restart(job):
    changes, table = history(600)
    records = [(value, {"key": str(key), "partition": key % PARTITIONS}) for key, value in changes]
    job.as_workers()
    for part in (records[:300], records[300:]):
        job.send(part)
        assert job.run_to_end(envelope="debezium")["rejected"] == 0
    assert_follows(job.exported(), table)
