"""`produce` sends a file's rows as JSON."""

import datetime
import decimal
import json
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def test_parquet_rows_arrive_as_json(job, cli):
    columns = {
        "order": [1, 2, 3],
        "paid": [decimal.Decimal("12.50"), None, None],
        "day": [datetime.date(2025, 1, 2), None, None],
        "ratio": [0.5, float("nan"), float("inf")],
    }
    pq.write_table(pa.table(columns), "orders.parquet")
    where = "--bootstrap-servers", job.servers, "--topic", job.topic, "--client", job.client
    done = cli("produce", "orders.parquet", *where, "--key-field", "order")
    assert "sent 2 events" in done.stdout and "line 3: field 'ratio': inf is infinite" in done.stderr
    assert {message.key(): json.loads(message.value()) for message in job.read(job.topic)} == {
        b"1": {"order": 1, "paid": 12.5, "day": "2025-01-02", "ratio": 0.5},
        b"2": {"order": 2},
    }


def produce_history(job, cli, times, status=0, **settings):
    job.create(topic := f"{job.topic}-history", config=settings)
    Path("history.csv").write_text("n,at\n" + "".join(f"{n},{at}\n" for n, at in enumerate(times)))
    where = "--bootstrap-servers", job.servers, "--topic", topic, "--client", job.client
    done = cli("produce", "history.csv", *where, "--time-field", "at", status=status)
    return done, {json.loads(message.value())["n"]: message.timestamp()[1] for message in job.read(topic)}


def test_a_rows_time_becomes_its_timestamp(job, cli):
    times = ["2021-03-01T12:00:00.250Z", "soon", "2020-01-01T01:00+01:00", "2999-01-01", "1960-01-01", ""]
    done, timestamps = produce_history(job, cli, times, **{"retention.ms": "-1"})
    assert timestamps == {0: 1_614_600_000_250, 2: 1_577_836_800_000}
    assert "sent 2 events" in done.stdout and "rejected 4 rows" in done.stdout


@pytest.mark.parametrize(
    ("setting", "value"), [("retention.ms", "86400000"), ("message.timestamp.type", "LogAppendTime")]
)
def test_nothing_is_sent_if_the_topic_would_not_keep_the_times(job, cli, setting, value):
    times = [round(time.time())] * 600 + [round(time.time()) - 2 * 86_400]
    done, timestamps = produce_history(job, cli, times, status=2, **{setting: value})
    assert setting in done.stderr and timestamps == {}
