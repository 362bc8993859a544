"""`produce` sends a file's rows as JSON."""

import datetime
import decimal
import json

import pyarrow as pa
import pyarrow.parquet as pq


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
