"""A table gives the same events however it was saved."""

import gzip
import json
import tracemalloc

import pytest

from streamnb.consumers.errors import Rejected, UsageError
from streamnb.consumers.files.format import FileFormat
from streamnb.consumers.files.rows import read_batches

CLEAN = 'name,zip,amount,vip,label\nZoë,02139,1234.5,true,1\n"a, b",,-0.25,false,0\n'
EVENTS = [
    {"name": "Zoë", "zip": "02139", "amount": 1234.5, "vip": True, "label": 1},
    {"name": "a, b", "amount": -0.25, "vip": False, "label": 0},
]
GERMAN = "name;zip;amount;vip;label\nZoë;02139;1.234,50;TRUE;1\na, b;;-0,25;FALSE;0\n"
SAVED_AS = {
    "clean": CLEAN.encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-be"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").rstrip().encode(),
    "german": GERMAN.encode(),
    "tabs": GERMAN.replace(";", "\t").replace("1.234", "1\u00a0234").encode(),
    "excel hint": f"sep=;\n{GERMAN}".encode(),
    "thousands": CLEAN.replace("1234.5", '"1,234.50"').encode(),
    "title": f"Orders, May\n\n{CLEAN}".encode(),
    "padded title": f"Orders;;;;\nFrom;May;;;\n;;;;\n{GERMAN};;;;\n".encode(),
    "padded cells": CLEAN.replace(",0", " , 0").replace(",label", ",  Label ").encode(),
    "trailing delimiter": CLEAN.replace("\n", ",\n\n").encode(),
    **{f"missing as {mark}": CLEAN.replace(",,", f",{mark},").encode() for mark in ("NA", "n/a", "?", "NULL")},
    "json lines": "\r\n\r\n".join(map(json.dumps, EVENTS)).replace("label", "Label").encode("utf-16"),
    "json array": json.dumps(EVENTS, ensure_ascii=False).encode(),
    "pretty json array": json.dumps(EVENTS, indent=2).encode("utf-8-sig"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, lines=False, **options):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        form = FileFormat(**{"special": ["label"], "required": {"label": "--label"}} | options)
        records = [record for batch in read_batches(str(path), form) for record in batch.records]
        if lines:
            return {record[0]: record[2].cause for record in records if isinstance(record[2], Rejected)}
        return [record[2] for record in records]

    return read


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
        ("v,v,label\n1,2,a\n", "'v' is there twice"),
        ("Label,LABEL\n1,2\n", "could be any of"),
        ("1,2\n3,4\n", "expected a header"),
        ('[{"label": 1},\n{"label"', "line 2: the JSON ends"),
        (b"PK\3\4\0\0", "Excel"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot read"),
        ("\n\n", "is empty"),
    ],
)
def test_what_is_ambiguous_or_unreadable_names_its_cause(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


def test_bad_rows_have_their_line_numbers(read):
    table = '\nv,label\n"é\né",a\n1,2,3\n'.encode() + b"\xff,a\n" + b"x" * 2**21 + b"\n1,a\n1\n1,a\n"
    assert read(table, lines=True) == {5: "bad_row", 6: "bad_utf8", 7: "too_large", 9: "bad_row"}
    assert read('{"label": 1}\n\n{oops\n', lines=True) == {3: "not_json"}
    assert read('[\n{"label": "]}"},\n{"v": oops},\n{}]', lines=True) == {3: "not_json"}


@pytest.mark.parametrize("as_array", [False, True])
def test_files_stream_in_constant_memory(tmp_path, as_array):
    path, event = tmp_path / "data", {"text": "x" * 1000, "label": "a"}
    path.write_text(json.dumps([event] * 20_000) if as_array else "text,label\n" + f"{event['text']},a\n" * 20_000)
    tracemalloc.start()
    found = sum(record[2] == event for batch in read_batches(str(path), FileFormat()) for record in batch.records)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == 20_000
    assert peak < path.stat().st_size / 2
