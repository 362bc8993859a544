"""Proper quoting is read as written, and a stray quote costs at most its own line."""

import csv
import io
import random

import pytest

from streamnb.consumers.errors import UsageError

LATER_ROWS = {
    "no other quote": ["win cash", "free prize", "see you"],
    "a quote inside a cell": ["win cash", 'a 5" nail', "see you"],
    "a quoted cell": ["win cash", '"free prize"', "see you"],
    "an empty quoted cell": ["win cash", '""', "see you"],
    "a cell over two lines": ["win cash", '"free\nprize"', "see you"],
    "more than a row may hold": ["x" * 1000] * 1100,
}


@pytest.mark.parametrize("later", LATER_ROWS)
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("before", [0, 1200])
def test_a_quote_that_never_closes(read, later, delimiter, before):
    texts = [*["hello"] * before, '"Chin up', *LATER_ROWS[later]]
    content = f"label{delimiter}text\n" + "".join(f"a{delimiter}{text}\n" for text in texts)
    stray, *rest = read(content)[before:]
    assert [event.get("text", "") for event in rest] == [text.strip('"') for text in LATER_ROWS[later]]
    if delimiter == "\t":
        assert stray == {"label": "a", "text": '"Chin up'}
    else:
        assert "never closes" in stray.detail
        assert read(content, lines=True) == {before + 2: "bad_row"}


def test_an_open_quote_on_the_last_line_or_on_every_line(read):
    assert read('label,text\na,b\na,"cut sho', lines=True) == {3: "bad_row"}
    assert len(read("label,text\n" + 'a","b\n' * 30_000, lines=True)) == 30_000


def test_two_stray_quotes_that_pair_up(read):
    content = 'label,text\na,"Chin up\nb,win\nb,cash\na,he is 6"\nb,now\n'
    assert len(read(content.replace(",", "\t"))) == 5
    with pytest.raises(UsageError, match="line 2, a pair of quotes joins 4 lines"):
        read(content)
    assert read('v,w,label\n1,"2,a\n1,2,a\n1",2,a\n', lines=True) == {2: "bad_row"}
    assert read('v\tw\tlabel\n"x\t"y\ta\n') == [{"v": '"x', "w": '"y', "label": "a"}]


def test_two_stray_quotes_close_together_are_known_by_the_labels_between(read):
    assert len(read('label,text\nham,"Dear Al, hello"\nham,"Hi\nwell, bye"\nspam,win\n')) == 3
    with pytest.raises(UsageError, match="line 2, a pair of quotes joins 2 lines"):
        read('label,text\nham,"Chin up\nham,he is 6"\nham,now\n')


def test_a_long_cell_in_a_row_of_the_wrong_width_is_one_reject(read):
    assert read('v,label\n1,a\n"two\nlines",a,b\n"and\n\nthree" , a\n', lines=True) == {3: "bad_row"}


@pytest.mark.parametrize("delimiter", [",", ";", "|", " "])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_whatever_the_csv_module_writes_comes_back(read, delimiter, quoting):
    rng = random.Random(0)
    rows = [
        ["é" + "".join(rng.choices('ab ,;|\t\n""', k=rng.randrange(9))) + "z" for _ in "123"] for _ in range(1500)
    ]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([["v", "w", "label"], *rows])
    found = read(file.getvalue(), delimiter=delimiter if delimiter == " " else None)
    assert [list(event.values()) for event in found] == rows
