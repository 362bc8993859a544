"""A table's labels are the classes that it spells."""

from pathlib import Path

import pytest

import streamnb
from streamnb.consumers.errors import UsageError


def table(cells):
    return "v;label\n" + "".join(f"1;{cell}\n" for cell in cells.split())


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("2.1 2.10 2.2 3", ["2.1", "2.10", "2.2", "3"]),
        ("2,1 2,10", ["2,1", "2,10"]),
        ("1.5 other 1.50", ["1.5", "other", "1.50"]),
        ("0 1 NA -1 +1", [0, 1, None, -1, 1]),
        ("0.0 1.0 1.00 1.000e+00", [0.0, 1.0, 1.0, 1.0]),
        ("0.5 4,5 5.0", [0.5, 4.5, 5.0]),
        ("TRUE false None", [True, False, None]),
        ("7 007", [7, "007"]),
        ("a ? NULL \\N NaN", ["a", None, None, None, None]),
    ],
)
def test_labels(read, cells, labels):
    assert repr([event.get("label") for event in read(table(cells))]) == repr(labels)


def test_a_code_far_down_the_file_is_a_class_of_its_own(read):
    assert [event["label"] for event in read(table("2.1 " * 1500 + "2.10 2.1"))][-2:] == ["2.10", 2.1]


@pytest.mark.parametrize("cell", ["None", "NA", "n/a", "-"])
def test_a_class_that_is_spelt_like_no_label_is_ambiguous(read, cell):
    content = table(f"Low {cell} High")
    with pytest.raises(UsageError, match=f"line 3, column 'label': '{cell}'.*--missing ''"):
        read(content)
    assert read(content, missing=[""])[1]["label"] == cell
    assert "label" not in read(content, missing=[cell])[1]


def test_none_may_be_the_lowest_step_of_a_scale(read):
    with pytest.raises(UsageError, match="'None' may be a class.*--missing ''"):
        read(table("1 None 2"))
    assert [event.get("label") for event in read(table("1 None 0") + "1;NA\n")] == [1, None, 0, None]
    assert [event.get("label") for event in read(table("1 NA 2"))] == [1, None, 2]


def test_later_files_keep_to_the_classes_so_far(cli):
    Path("codes").write_text(table("2.1 2.10 None"))
    Path("later").write_text(table("2.1 None"))
    cli("learn", "codes", "later", "--missing=", "--save=m")
    cli("learn", "later", "--load=m", "--save=m")
    assert streamnb.load("m").class_counts == {"2.1": 3, "2.10": 1, "None": 3}
