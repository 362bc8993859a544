"""A table gives the same events however it was saved."""

import bz2
import gzip
import json
import lzma
import pickle
import random
import re
import tracemalloc

import pandas as pd
import pytest

from streamnb.consumers.errors import UsageError
from streamnb.consumers.files.format import FileFormat
from streamnb.consumers.files.rows import read_batches

CLEAN = 'name,zip,amount,vip,label\nZoë,02139,1234.5,true,1\n"a, b",,-0.25,false,0\n'
EVENTS = [
    {"name": "Zoë", "zip": "02139", "amount": 1234.5, "vip": True, "label": 1},
    {"name": "a, b", "amount": -0.25, "vip": False, "label": 0},
]
LONG = [sign * (10**digits - 1) for digits in (1, 17, 18, 19, 20) for sign in (1, -1)]
GERMAN = "name;zip;amount;vip;label\nZoë;02139;1.234,50;TRUE;1\na, b;;-0,25;FALSE;0\n"
SAVED_AS = {
    "clean": CLEAN.encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows": CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r").rstrip().encode(),
    "german": GERMAN.encode(),
    "tabs": GERMAN.replace(";", "\t").replace("1.234", "1\u00a0234").encode(),
    "excel hint": f"sep=;\n{GERMAN}".encode(),
    "thousands": CLEAN.replace("1234.5", '"1,234.50"').encode(),
    "title": f"Orders, May\n\n{CLEAN}".encode(),
    "padded title": f"Orders;;;;\nFrom;May;;;\n;;;;\n{GERMAN};;;;\n".encode(),
    "padded cells": CLEAN.replace(",0", " , 0").replace(",label", ",  Label ").encode(),
    "joined exports": CLEAN.replace('\n"a', '\n\ufeffname,zip,amount,vip,label\n"a').encode("utf-8-sig"),
    "row numbers": ("," + CLEAN.replace("\n", "\n7,", 2)).encode(),
    "trailing delimiter": CLEAN.replace("\n", ",\n\n").encode(),
    **{f"missing as {mark}": CLEAN.replace(",,", f",{mark},").encode() for mark in ("NA", "n/a", "?", "NULL")},
    "json lines": "\r\n\r\n".join(map(json.dumps, EVENTS)).replace("label", "Label").encode("utf-16"),
    "json array": json.dumps(EVENTS, ensure_ascii=False).encode(),
    "pretty json array": json.dumps(EVENTS, indent=2).encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_same_events_and_types(read, form):
    assert repr(read(SAVED_AS[form])) == repr(EVENTS)


@pytest.mark.parametrize("form", ["german", "title", "padded title", "tabs"])
def test_the_header_is_found_without_a_label_to_go_by(read, form):
    assert read(SAVED_AS[form], special=[], required={}) == EVENTS


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("v;label\n1.234;a\n", {"decimal": ","}, [1234]),
        ("v;label\n1.234;a\n0,5;a\n", {}, [1234, 0.5]),
        ("v;w;label\n1,234;2,5;a\n", {}, [1.234]),
        ("v,label\n1.234,a\n+7,a\n1e3,a\n.5,a\n", {}, [1.234, 7, 1000.0, 0.5]),
        ('v,label\n"1,2",a\nx,a\ny,a\nnone,a\n1.2.3,a\n', {}, ["1,2", "x", "y", "none", "1.2.3"]),
        ("v,label\n-999,a\n-99,a\n9.5,a\n", {"missing": ["-999", "9.5"]}, [None, -99, None]),
        (
            "v,label\n0.5,a\n-0,a\n007,a\n-00.5,a\n1.,a\n-.5,a\n٣,a\n2,a\n",
            {},
            [0.5, 0, "007", "-00.5", "1.", -0.5, "٣", 2],
        ),
        ("v,label\n" + "".join(f"{n},a\n" for n in LONG), {}, LONG),
        ("v,label\nNA,a\nx,a\n", {"missing": ["x"]}, ["NA", None]),
        ('v,label\n"two\r\nlines",a\nv,label\n', {}, ["two\nlines"]),
        ("v,label\nд,a\n".encode("cp1251"), {"encoding": "cp1251"}, ["д"]),
    ],
)
def test_cells(read, content, options, values):
    assert repr([event.get("v") for event in read(content, **options)]) == repr(values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('v,label\n5,a\n"1,234",a\n', "line 3, column 'v'.*--decimal"),
        ("v;label\n1.234;a\n", "--decimal"),
        ("a,b;label;c,label,d;e\n1,2;3;4,5,6;7\n", "--delimiter"),
        ("age,class\n1,a\n", "no column 'label'.*--label.*'age', 'class'"),
        ('{"age": 1}\n', "no field 'label'.*'age'"),
        ("v,v,v.1,label\n1,2,3,a\n", "'v.1' is there twice"),
        ("Label,LABEL\n1,2\n", "could be any of"),
        ("1,2\n3,4\n", "looks headerless"),
        ('[{"label": 1},\n{"label"', "line 2: the JSON ends"),
        (b"PK\3\4\0\0", "Excel"),
        ("% Irises\n\n@RELATION iris\n@ATTRIBUTE v REAL\n@DATA\n1,a\n", "an ARFF file"),
        ('// exported\n[{"label": 1}]', "JSON inside comments"),
        ("{'v': 1, 'label': 'a'}\n", "Python's notation"),
        ("%%MatrixMarket matrix coordinate real general\n", "Matrix Market"),
        ("v label\n1 a\n", "--delimiter ' '"),
        ("+1 3:0.5 9:1\n-1 2:1\n", "LIBSVM"),
        ("1 |f height:1.5\n", "Vowpal Wabbit"),
        ("__label__spam win cash, now\n", "fastText"),
        ('<?xml version="1.0"?>\n<rows/>', "XML"),
        (b"Obj\1\4\x14avro.codec", "an Avro file"),
        (bz2.compress(CLEAN.encode()), "bzip2.*pipe it in"),
        (lzma.compress(CLEAN.encode()), "xz"),
        (pickle.dumps(EVENTS), "pickle"),
        ("5.1,3.5,rose\n7.0,3.2,iris\n", "no column 'label'. It looks headerless.*--columns"),
        ("ham\tsee you\nspam\twin\nham\tlunch?\n", "looks headerless.*--columns"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot read"),
        ("\n\n", "is empty"),
    ],
)
def test_what_is_ambiguous_or_unreadable_names_its_cause(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


def test_decimals_are_rounded_as_python_rounds_them(read):
    rng = random.Random(0)
    cells = [f"{rng.uniform(-1, 1) * 10 ** rng.randrange(9):.{rng.randrange(1, 17)}f}" for _ in range(3000)]
    assert [event["v"] for event in read("v,label\n" + ",a\n".join([*cells, ""]))] == list(map(float, cells))


def test_bad_rows_have_their_line_numbers(read):
    table = '\nv,label\n"é\né",a\n1,2,3\n'.encode() + b"\n" + b"x" * 2**21 + b"\n1,a\na\n1,a\n"
    assert read(table, lines=True) == {5: "bad_row", 7: "too_large", 9: "bad_row"}
    assert read('{"label": 1}\n\n{oops\n', lines=True) == {3: "not_json"}
    assert read('[\n{"label": "]}"},\n{"v": oops},\n{}]', lines=True) == {3: "not_json"}


@pytest.mark.parametrize("as_array", [False, True])
def test_files_stream_in_constant_memory(tmp_path, as_array):
    path, event = tmp_path / "data", {"text": "x" * 1000, "label": "a"}
    path.write_text(json.dumps([event] * 20_000) if as_array else "text,label\n" + f"{event['text']},a\n" * 20_000)
    tracemalloc.start()
    found = sum(
        record.value == event for batch in read_batches(str(path), FileFormat()) for record in batch.records
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == 20_000
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize("cell", ["inf", "-Inf", "+Infinity", "∞", "1e999", "1.#INF"])
def test_an_infinite_number_costs_its_row_as_in_json(read, cell):
    assert read(f"v,label\n1.5,a\n{cell},a\n2,a\n", lines=True) == {3: "invalid_sample"}
    assert read(f"v,label\nsup,a\n{cell},a\nmin,a\n")[1]["v"] == cell


@pytest.mark.parametrize("cells", ["NA EU AS", "None Low High", "- +"])
def test_a_missing_spelling_among_its_like_is_a_value(read, cells):
    content = "v,label\n" + "".join(f"{cell},a\n" for cell in cells.split())
    assert [event["v"] for event in read(content)] == cells.split()
    assert "v" not in read(content, missing=cells.split()[:1])[0]


def test_ordinary_gaps_are_missing_and_years_are_names(read):
    assert read("2020,2019,job,label\nNA,1,?,a\n2,3,Clerk,\n2,n/a,NA,b\n") == [
        {"2019": 1, "label": "a"},
        {"2020": 2, "2019": 3, "job": "Clerk"},
        {"2020": 2, "label": "b"},
    ]


def test_a_row_of_data_is_not_taken_for_the_header(read):
    with pytest.raises(UsageError, match="line 1: expected a header.*--columns"):
        read("5.1,3.5,rose\n7.0,3.2,iris\n5.0,3.1,rose\n", special=["rose"], required={"rose": "--label"})


@pytest.mark.parametrize("form", ["clean", "german", "tabs", "excel hint"])
@pytest.mark.parametrize("header", ["absent", "same", "other"])
def test_columns_names_a_table(read, form, header):
    content = SAVED_AS[form].decode()
    if header == "absent":
        content = re.sub("name.*\n", "", content)
    elif header == "other":
        content = content.replace("amount", "Betrag")
    assert read(content, columns=list(EVENTS[0])) == EVENTS


def test_columns_that_do_not_fit(read):
    assert read("7,1,a\n8,2,b\n", columns=["", "v", "label"]) == [{"v": 1, "label": "a"}, {"v": 2, "label": "b"}]
    assert read("a\nb\n", columns=["label"]) == [{"label": "a"}, {"label": "b"}]
    for names in (["v", "label"], ["label"], ["a", "b", "c", "label"]):
        with pytest.raises(UsageError, match=f"--columns has {len(names)} names, but the rows have 3 cells"):
            read("7,1,a\n8,2,b\n", columns=names)
    with pytest.raises(UsageError, match="--columns is for CSV"):
        read('{"label": 1}', columns=["label"])


def test_missing_and_decimal_apply_to_json_too(read):
    line = '{"v": "1.234", "w": {"x": -999, "y": "7"}, "label": "?"}'
    assert read(line, missing=["?", "-999"], decimal=",") == [
        {"v": 1234, "w": {"x": None, "y": "7"}, "label": None}
    ]


def test_a_batch_of_long_rows_is_bounded_in_bytes(tmp_path):
    rows = pd.DataFrame({"v": ["x" * 200_000] * 100, "label": "a"})
    rows.to_csv(tmp_path / "table.gz", index=False, compression={"method": "gzip", "compresslevel": 1})
    rows.to_json(tmp_path / "array", orient="records")
    rows.to_json(tmp_path / "lines", orient="records", lines=True)
    rows.to_parquet(tmp_path / "parquet")
    for path in tmp_path.iterdir():
        sizes = [len(batch.records) for batch in read_batches(str(path), FileFormat())]
        assert sum(sizes) == 100 and max(sizes) <= (20 if path.name in ("array", "lines") else 64)
