"""A file is UTF-8, or what its byte order mark or --encoding says. Nothing is guessed."""

from pathlib import Path

import pytest

from streamnb.consumers.errors import UsageError

FORMS = {"table": ("label,v\r\n", "a,{}\r\n"), "lines": ("\n", '{{"label": "a", "v": "{}"}}\n')}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("plain_rows", [0, 20_000])
@pytest.mark.parametrize(
    ("text", "encoding"), [("déjà £5", "windows-1252"), ("Příliš", "cp1250"), ("Еда", "koi8-r"), ("餐饮", "gbk")]
)
def test_another_encoding_must_be_named(read, form, plain_rows, text, encoding):
    head, row = FORMS[form]
    content = (head + row.format("plain") * plain_rows + row.format(text)).encode(encoding)
    with pytest.raises(UsageError, match=f"line {plain_rows + 2}: .*--encoding.*windows-1252"):
        read(content)
    assert read(content, encoding=encoding)[-1] == {"label": "a", "v": text}


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("label,v\na,café\nb,".encode("utf-8-sig") + b"caf\xe9\nc,d\n", {}),
        ("label,v\na,café\nb,€".encode()[:-1], {"encoding": "utf-8"}),
        ("label,v\na,café\nb,🎉".encode("utf-16")[:-2] + b"x\0\n\0", {}),
        (b"label,v\na,b\nc,\x81\n", {"encoding": "windows-1252"}),
    ],
)
def test_one_damaged_byte_is_named_by_its_line(read, content, options):
    with pytest.raises(UsageError, match="line 3: a byte is not valid"):
        read(content, **options)


def test_a_damaged_file_saves_nothing(cli):
    Path("rows").write_bytes(b"v,label\n" + b"1,a\n2,b\n" * 1000 + b"3,caf\xe9\n")
    assert "line 2002" in cli("learn", "rows", "--save", "m", status=2).stderr
    assert not Path("m").exists()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_no_mark_is_not_taken_for_utf8(read, encoding):
    content = "label,v\na,b\n".encode(encoding)
    with pytest.raises(UsageError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding) == [{"label": "a", "v": "b"}]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["é", "你好世界", "🎉🎉"])
def test_a_byte_order_mark_decides_also_across_blocks(read, encoding, text):
    content = "v\tlabel\r\n" + f"{text}\ta\r\n" * 9000
    assert read(content.encode(encoding), encoding="windows-1252") == [{"v": text, "label": "a"}] * 9000
