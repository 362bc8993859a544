"""The rows of an explanation add up, and nothing that was never learnt is a reason."""

import random

import pytest

from streamnb import BayesEnsemble, CalibratedNB, NaiveBayes
from streamnb._hosting import kinds, reasons_for
from tests.streams import taught

TEXTS = {
    "lost": "my card is lost stolen gone missing wallet",
    "fee": "my card was charged extra fee twice why",
    "pin": "my new pin is blocked forgot code reset",
}
WORDS = {name: text.split() for name, text in TEXTS.items()}
MODELS = [kinds()[name] for name in ("naive", "calibrated", "ensemble", "tan")]
MODELS += [
    lambda: BayesEnsemble([NaiveBayes(), CalibratedNB()]),
    lambda: CalibratedNB(features={"text": "bernoulli"}),
]


def tickets():
    rng = random.Random(0)
    for y in rng.choices(list(WORDS), k=400):
        text, tags = " ".join(rng.choices(WORDS[y], k=rng.randrange(2, 7))), rng.sample(WORDS[y], 2)
        yield (
            {"text": text, "tags": tags, "city": rng.choice([y, "Oslo", "New York"]), "n": rng.gauss(len(y), 1)},
            y,
        )


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return taught(request.param(), list(tickets()))


def test_the_words_add_up_to_their_field(model):
    every_word = " ".join(word for words in WORDS.values() for word in words)
    events = [x for x, _ in list(tickets())[:30]] + [{"text": every_word}, {"text": "walletz stolenx lost lost"}]
    for event in events:
        why = model.explain_one(event)
        assert "text" in why.tokens
        for field, parts in why.tokens.items():
            assert len(parts) <= 10
            assert {c: sum(part[c] for part in parts.values()) for c in WORDS} == pytest.approx(why.evidence[field])


@pytest.mark.parametrize("text", ["stolenx", "walletz missingo", "charged walletz", "qqq zzz"])
def test_what_was_never_learnt_is_no_reason(model, text):
    event = {"text": text, "city": "Lostock", "tags": ["blockedx"]}
    why = model.explain_one(event)
    assert {token for parts in why.tokens.values() for token in parts if token[0] != "("} == {"charged"} & {
        *text.split()
    }
    for name in WORDS:
        values = {str(reason["value"]) for reason in reasons_for(model, event, why.probabilities, name, 9)}
        assert values <= {"charged", "(absent tokens)"}


@pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])
def test_a_pair_is_credited_to_its_own_words(kind):
    samples = [
        ({"text": "we saw that dog bites man here today"}, "dull"),
        ({"text": "we saw that man bites dog here today"}, "news"),
    ]
    parts = taught(kind(), samples * 50).explain_one(samples[1][0]).tokens["text"]
    odds = {word: part["news"] - part["dull"] for word, part in parts.items()}
    assert min(odds[word] for word in ("man", "bites", "dog")) > 0.5
    assert [odds[word] for word in ("we", "saw", "today")] == pytest.approx([0, 0, 0], abs=1e-6)


def test_that_an_optional_field_is_there_is_a_reason_of_its_own():
    model = taught(CalibratedNB(), [({"n": 1, "code": "Late"}, "bad"), ({"n": 1}, "good")] * 30)
    for code, reason in [("Late", "Late"), ("qqq", "(any value)")]:
        why = model.explain_one({"code": code})
        assert why.tokens["code"]["(any value)"]["good"] < -1
        assert [r["value"] for r in reasons_for(model, {"code": code}, why.probabilities, "bad", 9)] == [reason]
