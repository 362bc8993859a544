"""Parquet gives the events that JSON would."""

import datetime
import decimal
import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamnb.consumers.errors import UsageError

ROWS = [{"v": i / 2, "text": f"row {i}", "label": i % 2 == 0} for i in range(2500)]


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def test_each_writer_and_packing(read):
    by_polars = io.BytesIO()
    pl.DataFrame(ROWS).write_parquet(by_polars, row_group_size=700)
    indexed = pd.DataFrame(ROWS, index=[i * i for i in range(len(ROWS))]).astype({"text": "category"})
    by_pandas = indexed.rename(columns={"label": "Label"}).to_parquet()
    for content in (by_polars.getvalue(), by_pandas, gzip.compress(by_pandas)):
        assert repr(read(content)) == repr(ROWS)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (pa.array([float("nan")]), None),
        (pa.array([None], pa.string()), None),
        (pa.array(["NA"]), "NA"),
        (pa.array([2**63], pa.uint64()), 2**63),
        (pa.array(np.array([1.5], np.float16)), 1.5),
        (pa.array([decimal.Decimal("12.50")]), 12.5),
        (pa.array([decimal.Decimal("12")]), 12),
        (pa.array([b"\xff\0"]), "/wA="),
        (pa.array([datetime.time(0, 1, 30)]), 90.0),
        (pa.array([datetime.date(2025, 1, 2)]), "2025-01-02"),
        (pa.array([1_700_000_000_123_456_789], pa.timestamp("ns", "UTC")), "2023-11-14T22:13:20.123456+00:00"),
        (pa.array([datetime.timedelta(minutes=2)]), 120.0),
        (
            pa.array([{"age": 3, "paid": decimal.Decimal("0.5"), "tags": ["a"]}]),
            {"age": 3, "paid": 0.5, "tags": ["a"]},
        ),
        (pa.array([[(7, 2.0)]], pa.map_(pa.int8(), pa.float64())), {"7": 2.0}),
    ],
)
def test_values(read, column, value):
    assert repr(read(parquet({"v": column, "label": ["a"]}))[0].get("v")) == repr(value)


def test_nanoseconds_are_read_at_any_depth_without_pandas(tmp_path):
    stamp, span, when = pa.timestamp("ns"), pa.duration("ns"), "1970-01-01T00:00:01.500000"
    ticks = 1_500_000_001
    columns = {
        "span": (ticks, span, 1.5),
        "clock": (ticks, pa.time64("ns"), 1.5),
        "struct": ({"at": ticks, "n": 2}, pa.struct({"at": stamp, "n": pa.int8()}), {"at": when, "n": 2}),
        "list": ([{"took": ticks}], pa.list_(pa.struct({"took": span})), [{"took": 1.5}]),
        "pair": ([ticks] * 2, pa.list_(span, 2), [1.5] * 2),
        "map": ([("k", ticks)], pa.map_(pa.string(), stamp), {"k": when}),
    }
    table = {name: pa.array([value], kind) for name, (value, kind, _) in columns.items()}
    (tmp_path / "rows").write_bytes(parquet(table))
    (tmp_path / "pandas.py").write_text("raise ModuleNotFoundError")
    script = """if True:
        import json
        from streamnb.consumers.files import format, rows
        print(json.dumps(next(rows.read_batches("rows", format.FileFormat())).records[0].value))"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout) == {name: value for name, (_, _, value) in columns.items()}


def test_a_bad_value_costs_only_its_row(read):
    times = pa.array([0, 0, 0, 2**60], pa.timestamp("ms"))
    content = parquet(
        {"v": [1, float("inf"), 2, 3], "w": [[1], [1], [float("-inf")], [1]], "t": times, "label": [1] * 4}
    )
    assert read(content, lines=True) == {2: "invalid_sample", 3: "invalid_sample", 4: "bad_row"}


def test_a_nested_label(read):
    content = parquet({"v": [1], "truth": [{"kind": "a"}]})
    assert read(content, required={"truth.kind": "--label"}) == [{"v": 1, "truth": {"kind": "a"}}]
    with pytest.raises(UsageError, match="no column 'truth.sort'"):
        read(content, required={"truth.sort": "--label"})


def test_what_cannot_be_read_names_its_cause(read, monkeypatch):
    content = parquet({"v": [1], "label": [1]})
    with pytest.raises(UsageError, match="cannot read .* as Parquet"):
        read(content[:-20])
    with pytest.raises(UsageError, match="no column 'label'.*'v'"):
        read(parquet({"v": [1]}))
    with pytest.raises(UsageError, match="'label' is there twice"):
        read(parquet(pa.table([[1], [2]], names=["label", "label"])))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match=r"streamnb\[parquet\]"):
        read(content)
    assert read("PAR1,label\n1,a\n") == [{"PAR1": 1, "label": "a"}]
