"""How text is read: by the newest rules for new models, and as before for saved ones."""

import pickle
import sys
from pathlib import Path

import pytest

import streamnb
from streamnb import NaiveBayes, _hosting
from streamnb._reports.summary import summarise
from tests.streams import taught

SAVED = Path(__file__).parents[1] / "saved"


def tokens(value, model=None):
    model = taught(model or NaiveBayes(), [({"f": value}, "a")])
    return sorted(model.explain_one({"f": value}).tokens.get("f", {}))


def saved_by_rules_1():
    return streamnb.load(SAVED / "v1-text.snb")


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("fr\u200bee mo\u00adney\ufeff", "free money"),
        ("f\u2060r\u3164ee \u202emoney\U000e0041", "free money"),
        ("f\u0336r\u0336e\u0336e\u0336 m\u0332o\u0363\u0301n\u0e47e\u20ddy", "free money"),
        ("fr\x7fee\tmo\x08ney\0", "free money"),
        ("free\u2800money", "free money"),
        ("𝐟𝐫𝐞𝐞 ⓜⓞⓝⓔⓨ", "free money"),
        ("cafe\u200d\u0301 noir", "café noir"),
        ("за\u0301мок и ключ", "замок и ключ"),
        ("كـــتاب جديد", "كتاب جديد"),
        ("كِتَابٌ جَدِيدٌ", "كتاب جديد"),
        ("שָׁלוֹם עוֹלָם", "שלום עולם"),
        ("İSTANBUL KIZI", "istanbul kızı"),
        ("nice 👍🏽 ❤\ufe0f", "nice 👍 ❤"),
        ("Urgent!!!", "urgent"),
        ("¡Urgent!", "urgent"),
        (["Don't!", "(e-mail)"], ["don't", "e-mail"]),
        ("(“urgent”).", "urgent"),
        ("*ur\u200bgent*", "urgent"),
        (["Urgent!", "\u200b", "\u200b now"], ["urgent", "now"]),
        ("\u200b", None),
    ],
)
def test_looks_do_not_hide_a_word(disguised, plain):
    assert tokens(disguised) == tokens(plain)


@pytest.mark.parametrize(
    "values",
    [
        ["< 5 kg", "> 5 kg", "<= 5 kg", "≥ 5 kg", "5 kg", "-5 kg", "5+ kg"],
        ["save 5 %", "save 5 $", "save 5 €", "save 5 °"],
        ["A", "A+", "A-", "A*", "AB-", "AB+", "C", "C#", "C++", ".NET", "NET", "?", "!", "[0-5)", "(0-5]"],
        ["type A", "type A+", "type A-", "type AB-", "type AB", "type C", "type C#", "type C++", "type C+"],
        ["so 🙂", "so 🙁", "so", "so 🇫🇷", "so 🇷🇫"],
        ["★", "★★", "★★★", "★★★★", "★★★★★"],
        ["ma tôi", "má tôi", "mà tôi", "mã tôi", "mạ tôi"],
        ["कल है", "काल है", "कील है"],
        ["ọkọ mi", "ọkọ\u0300 mi", "ọkọ\u0301 mi"],
        ["мой дом", "мои дом"],
    ],
)
def test_what_differs_in_meaning_stays_distinct(values):
    assert len({tuple(tokens(value)) for value in values}) == len(values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("win🎉now", ["now", "win", "🎉"]),
        ("e-mail a+b 3-4", ["+", "3", "4", "a", "b", "e", "mail"]),
        ("ສະບາຍ", ["ບາ", "ສະ", "ະບ", "າຍ"]),
        ("ភាសា", ["ភា", "សា", "ាស"]),
        ("ကခဂ", ["ကခ", "ခဂ"]),
        ("ꆈꌠꉙ", ["ꆈꌠ", "ꌠꉙ"]),
    ],
)
def test_words_symbols_and_pairs(text, expected):
    assert tokens(text) == expected


def test_every_character_can_be_read_and_saved():
    text = "".join(map(chr, [*range(0x3400), *range(0x3400, sys.maxunicode + 1, 97)]))
    model = taught(NaiveBayes(), [({"f": text, "g": list(text[:0x3400:7])}, "a"), ({"f": "one", "g": "two"}, "b")])
    assert streamnb.from_bytes(model.to_bytes()).predict_one({"f": text}) == "a"


def test_a_unit_after_a_time_word_still_names_a_time():
    x = {"ts_ms": 1.7e12, "created_at_ns": 1.7e18, "eventTimeMillis": 1.7e12, "wait_ms": 2e9, "time_ms": 30}
    assert [field["name"] for field in summarise(taught(NaiveBayes(), [(x, "a")]))["fields"]] == [
        "wait_ms",
        "time_ms",
    ]


@pytest.mark.parametrize(
    ("key", "number", "is_time"),
    [
        ("time_unix_nano", 1.7e18, True),
        ("created_utc", 1.7e9, True),
        ("epochMillis", 1.7e12, True),
        ("event_time_ns", 1.7e18, True),
        ("response_time_ns", 2e9, False),
        ("epoch", 12, False),
    ],
)
def test_a_moment_is_told_from_a_duration(key, number, is_time):
    new, old = NaiveBayes(), saved_by_rules_1()
    for model in (new, old):
        model.learn_one({key: number}, "a")
    assert [key in _hosting.field_names(model) for model in (new, old)] == [not is_time, True]


def changed_alpha(model):
    model.alpha = 2
    return model


@pytest.mark.parametrize(
    "copy",
    [
        lambda model: model,
        lambda model: streamnb.from_bytes(model.to_bytes()),
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: model.clone(include_attributes=True),
        lambda model: _hosting.empty_like(model),
        lambda model: _hosting.with_settings_of(model, model.clone({"alpha": 2})),
        lambda model: _hosting.merged([model.clone(), model], model.clone()),
        lambda model: _hosting.merged([_hosting.empty_like(model)], model.clone()),
        changed_alpha,
    ],
)
def test_a_saved_model_and_its_copies_keep_their_rules(copy):
    model = copy(saved_by_rules_1())
    assert tokens("< 5 pri\u200bze", model) == ["5", "pri", "ze"]
    assert tokens("Winner!", model) == ["winner!"]
    assert "ts_ms" in _hosting.field_names(taught(model, [({"ts_ms": 2e12}, "a")]))


def test_in_a_merge_the_receiver_keeps_its_rules_unless_it_is_empty():
    old, empty = saved_by_rules_1(), saved_by_rules_1().clone()
    new = taught(old.clone(), [({"g": 1}, "p")])
    empty.merge(old)
    new.merge(old)
    old.merge(new)
    assert [tokens("Winner!", model) for model in (empty, new, old)] == [["winner!"], ["winner"], ["winner!"]]
