"""Whatever an export puts around its records, every command finds the same ones."""

import json

import pytest

from streamnb.consumers.errors import UsageError

NAMES = ["Booked", "Payee", "Sum", "Kind"]
ROWS = [
    ["03.05.2025", "Mill Bakery", -4.5, "food"],
    ["04.05.2025", "City Tram", -2.8, "travel"],
    ["06.05.2025", "Mill Bakery", -6.1, "food"],
    ["07.05.2025", "Night Bus", -3.2, "travel"],
]
COMMANDS = {
    "learn": (4, {"special": ["Kind"], "required": {"Kind": "--label"}, "label": "Kind"}),
    "predict": (3, {"special": ["Kind"], "required": {}, "label": None, "known": ["Payee", "Sum"]}),
    "produce": (3, {"required": {}}),
}
ABOVE = {
    "nothing": "",
    "pairs": "Account,Everyday\nKind,All\nSum,any\nFrom,01.05.2025\n",
    "a small table": "Holder,Number,Currency,Branch\nA. Smith,DE00 1234 5678,EUR,North\n\n",
    "a summary": "Payee,,Total\nAll credits,,0.00\nAll debits,,-16.60\n\n",
    "one full line": "Statement,01.05.2025,to,31.05.2025\n",
}
BELOW = {
    "nothing": "",
    "a balance": "New balance,31.05.2025,83.40,EUR\n",
    "a dated balance": "31.05.2025,Closing balance,83.40\n",
    "a balance as of a day": "31.05.2025,Balance as of 31.05.2025,83.40\n",
    "a French balance": "31.05.2025,Solde au 31 mai 2025,83.40\n",
    "a German balance": "31.05.2025,Kontostand am 31.05.2025,83.40\n",
    "a bare balance": "31.05.2025,Saldo,83.40\n",
    "long terms": "".join(f"Clause {'x' * i} of the terms applies.\n" for i in range(1, 180)),
    "totals": ",Total,-16.60\n",
    "sums by class": "\nfood,,-10.60\ntravel,,-6.00\n",
    "a disclaimer": 'Errors excepted\n"Keep this,\nplease"\nNo advice, offer, promise, receipt, or bill\n',
}


def padded(lines, width):
    return "".join(
        line + "," * (width - 1 - line.count(",")) * ('"' not in line) + "\n" for line in lines.splitlines()
    )


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize(
    ("above", "below"), [*((name, "nothing") for name in ABOVE), *(("pairs", name) for name in BELOW)]
)
def test_blocks_above_and_below_are_no_rows(read, command, pad, above, below):
    width, options = COMMANDS[command]
    table = "".join(",".join(map(str, row[:width])) + "\n" for row in [NAMES, *ROWS])
    content = ABOVE[above] + table + BELOW[below]
    found = read(padded(content, width) if pad else content, **options)
    assert found == [dict(zip(NAMES[:width], row, strict=False)) for row in ROWS]


@pytest.mark.parametrize(
    "last",
    [
        "pending,Night Bus,-3.2,travel",
        "pending,Zoo,-9,fun",
        "\n08.05.2025,Zoo,,",
        ",TOTAL,-50,travel",
        "08.05.2025",
        "08.05.2025,4711,n.n.,fun",
        "08.05.2025,Balance transfer,-90,debt",
        "08.05.2025,New Balance,-90,shoes",
        "\n,,-3.2,travel",
    ],
)
def test_an_odd_last_row_is_still_a_row(read, last):
    table = "".join(",".join(map(str, row)) + "\n" for row in [NAMES, *ROWS])
    assert len(read(table + last, **COMMANDS["learn"][1])) == 5


@pytest.mark.parametrize("lines", [["a,label", "---,-----", "x,y"], ["| a | label |", "|:--|---|", "| x | y |"]])
def test_the_rule_under_a_header_is_no_row(read, lines):
    assert read("\n".join(lines + lines[-1:] * 2)) == [{"a": "x", "label": "y"}] * 3


def table_of(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


TABLE, EVENTS = table_of(NAMES, *ROWS * 3), [dict(zip(NAMES, row, strict=True)) for row in ROWS * 3]
PROSE = table_of(["text", "Kind"], *([f"{word} {row[1]}", row[3]] for row in ROWS for word in ("a", "the", "my")))


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "header",
    [
        "BOOKED, payee ,Sum,KIND\n",
        '\ufeff"Booked","Payee","Sum","Kind"\n',
        "Booked,Payee,Sum,Kind\nDatum,Empfänger,Betrag,Art\n",
        "Booked,Payee,Sum,Kind\ndd.mm.yyyy,,EUR,(class)\ndate,string,float,string\n",
        *(f"{above}Booked,Payee,Sum,Kind\n" for above in ABOVE.values()),
    ],
)
def test_a_header_of_several_rows_or_one_that_comes_again_is_no_row(read, command, header):
    export = header + table_of(*ROWS * 3) + BELOW["totals"]
    assert read(TABLE + export + "\n" + export, **COMMANDS[command][1]) == EVENTS * 3
    assert [list(row.values()) for row in read(export, **COMMANDS[command][1])] == ROWS * 3


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(
    ("first", "title", "second"),
    [
        (TABLE, "", "Booked,Kind,Sum,Payee\n08.05.2025,food,-2,Zoo\n"),
        (TABLE, "", "Booked,Payee,Kind\n" + "08.05.2025,Zoo,fun\n" * 3),
        (TABLE, "\n", "Booked,Payee,Fee,Kind\n" + "08.05.2025,Zoo,1,food\n" * 3),
        (TABLE, "", "Due,Holder,Limit,Branch\n" + "08.05.2025,Al,900,North\n" * 3),
        (TABLE, ",,,\nCards,,,\n", "Due,Holder,Limit,Branch\n" + "08.05.2025,Al,900,North\n" * 30),
        (PROSE, "", "Kind,Text\nfood,bread\n"),
        (PROSE, "\n", "Agent,Office\nAl,North\n"),
        (PROSE, ",\nStaff\n\n", "Agent,Office\n" + "Al,North\nBo,South\n" * 20),
    ],
)
def test_a_second_table_stops_the_command(read, first, title, second, copies):
    above = first + first.partition("\n")[2] * (copies - 1) + title
    with pytest.raises(UsageError, match=f"line {above.count(chr(10)) + 1}: a table with other columns"):
        read(above + second, **COMMANDS["learn"][1])


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("copies", [1, 5, 8, 12, 100])
@pytest.mark.parametrize("terms", [0, 30, 120])
def test_totals_by_class_under_a_title_are_a_footer(read, command, copies, terms):
    totals = "\nTotals by kind,,,\n,,-31.8,food\nTotal,,-18,travel\n,,-1,rare\n" + "Terms apply,,,\n" * terms
    assert read(TABLE + table_of(*ROWS * 3) * (copies - 1) + totals, **COMMANDS[command][1]) == EVENTS * copies


@pytest.mark.parametrize("last", ["31.05.2025,Saldo per 31.05.2025,83.40,EUR", "Total,,-16.60,EUR"])
def test_a_footer_makes_no_class(read, last):
    assert read(TABLE + last, **COMMANDS["learn"][1]) == EVENTS


def test_rows_under_a_title_are_rows(read):
    assert read(TABLE + "\nPending,,,\n,Zoo,-9,food\n", **COMMANDS["learn"][1])[-1]["Payee"] == "Zoo"


def test_a_disclaimer_under_a_column_of_names_is_a_footer(read):
    content = "Payee,Booked,Sum\n" + "Zoo,03.05.2025,-4.5\nCity Tram,04.05.2025,-2.8\n" * 3
    assert len(read(content + "We give no advice of any kind.,,\n" * 40, **COMMANDS["predict"][1])) == 6


TICKETS = "Subject,Body,Rank\n" + "the app is slow,hi,1\nno mail came,help,2\n" * 3


@pytest.mark.parametrize(
    ("table", "last"),
    [
        (TICKETS, "Please send me a copy of the bill that I got in June.,,"),
        (TICKETS, "Please send me a copy of the bill that I got in June."),
        (TICKETS, "404,,"),
        (TICKETS, "Closing balance looks wrong,see above,1"),
        (TICKETS, "Balance,help,1"),
        (PROSE, "\nbread and milk,"),
        (table_of(*(row[:3] for row in [NAMES, *ROWS])), "pending,Night Bus,"),
    ],
)
def test_a_last_row_without_a_label_is_still_a_row(read, table, last):
    events = read(table + last, special=["Kind"], required={}, label=None)
    assert len(events) == table.count("\n") and type(events[-1]) is dict


@pytest.mark.parametrize("command", COMMANDS)
def test_a_summary_with_a_header_is_a_footer(read, command):
    assert read(TABLE + "\nKind,Total\nfood,-31.8\ntravel,-18\n", **COMMANDS[command][1]) == EVENTS


def test_a_lone_row_of_words_is_rejected_and_one_with_a_known_value_is_a_row(read):
    content = TABLE + "when,who,much,what\n" + table_of(*ROWS) + "\npending,Zoo,tbd,food\n" + table_of(*ROWS)
    assert read(content, lines=True, **COMMANDS["learn"][1]) == {14: "bad_row"}


def test_blank_lines_between_classes_or_rows_begin_no_table(read):
    for rest in ["\nzoo,fun\npark,fun\n\npills,health\n\nrent,home\n", "\nzoo,fun\nbread,food\n"]:
        assert len(read(PROSE + rest, **COMMANDS["learn"][1])) == 12 + rest.count(",")


def test_a_column_of_prose_is_no_title(read):
    assert len(read("text\nhello\nwait; then go\nbye\n", special=[], required={})) == 3


def test_a_cell_that_is_spelt_like_a_column_begins_no_table(read):
    assert len(read("kind,label\nlink,a\nlabel,b\nbutton,a\n")) == 3


@pytest.mark.parametrize("options", [{}, {"special": [], "required": {}, "label": None}])
def test_rows_may_have_an_empty_cell_more_or_lack_their_empty_last_ones(read, options):
    events = [{"n": 1, "label": "a"}, {"n": 2, "label": "b", "note": "x\ny"}, {"n": 3}, {"n": 4}]
    assert read('n,label,note,ref\n1,a\n2,b,"x\ny"\n3\n4\n', **options) == events
    assert read('n,label,note\n1,a,,\n2,b,"x\ny",\n3,,,\n4,,,\n', **options) == events


def test_a_row_that_lacks_a_cell_in_its_middle_is_rejected(read):
    assert read("label,n,note\na,1,x\nb,y\nword\na,2,z\n", lines=True) == {3: "bad_row", 4: "bad_row"}
    assert read("m,n,label\n1,2,0\n3,1\n5,6,1\n", lines=True) == {3: "bad_row"}


def test_a_repeated_column_is_one_text_or_several_numbers(read):
    content = "tag,n,tag,n,tag,label,label\nui,1,slow,2,,a,a\n,3,,4,db,,b\n,5,,,,a,b\n"
    assert read(content) == [
        {"tag": "ui\nslow", "n": 1, "n.1": 2, "label": "a"},
        {"tag": "db", "n": 3, "n.1": 4, "label": "b"},
        {"n": 5, "label": ["a", "b"]},
    ]


RECORDS = [{"text": "a {brace", "tags": [{"id": 1}], "label": "a"}, {"text": 'a "quote"', "label": "b"}]
USERS = [{"name": "Al"}, {"name": "Bo"}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("copies", [1, 20_000])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda records: {"count": 2, "cases": records, "next": None},
        lambda records: {"users": USERS, "links": {"self": ["x"]}, "data": {"cases": records}, "errors": []},
    ],
    ids=["plain", "nested"],
)
def test_records_in_a_wrapper(read, wrap, indent, copies):
    assert read(json.dumps(wrap(RECORDS * copies), indent=indent)) == RECORDS * copies


@pytest.mark.parametrize("options", [{"known": ["text"]}, {}])
def test_a_wrapper_is_found_with_no_label(read, options):
    records = [{"text": "a"}]
    assert read(json.dumps({"cases": records, "page": 1}), required={}, **options) == records


@pytest.mark.parametrize(
    "events", [[{"label": "a", "items": USERS}], [{"fields": RECORDS}, {"fields": RECORDS, "label": "a"}]]
)
def test_an_event_with_a_list_is_no_wrapper(read, events):
    assert read("\n".join(map(json.dumps, events))) == events


@pytest.mark.parametrize("padding", [0, 60])
def test_two_lists_that_could_be_meant(read, padding):
    first = RECORDS + [{"text": "x" * 100_000, "label": "a"}] * padding
    with pytest.raises(UsageError, match="could be any of 'train.*'test"):
        read(json.dumps({"train": first, "test": RECORDS}))
