"""What a field explains, against the log loss that a model of that field alone removes from new samples."""

import collections
import math
import random

import pytest

from streamnb import CalibratedNB, NaiveBayes
from streamnb._hosting import summarise
from tests.streams import taught


def sample(rng):
    y = rng.choices(range(6), [8, 5, 3, 2, 1, 1])[0]
    topic = [f"w{6 * rng.randrange(20) + y if rng.random() < 0.3 else rng.randrange(120, 180)}" for _ in range(8)]
    x = {
        "amount": math.exp(rng.gauss(y / 2, 1.5)),
        "latitude": rng.gauss(52 + y / 10, 0.1),
        "shop": f"s{y if rng.random() < 0.7 else rng.randrange(6)}x{rng.randrange(30)}",
        "order": f"o{rng.randrange(10**9)}",
        "noise": rng.gauss(0, 1),
        "text": " ".join(topic),
        "rare note": " ".join(topic) if rng.random() < 0.1 else None,
        "paid in": rng.gauss(0, 1) if y == 0 else None,
        "flag": (y == 1 and rng.random() < 0.8) or None,
    }
    return x, y


RNG = random.Random(0)
LEARNT, NEW = [sample(RNG) for _ in range(4000)], [sample(RNG) for _ in range(1500)]


def explains(model):
    return {field["name"]: field["information"] for field in summarise(model)["fields"]}


def removed_by(kind, name):
    model = taught(kind(), [({name: x[name]}, y) for x, y in LEARNT])
    counts = collections.Counter(y for _, y in LEARNT)
    loss = sum(math.log(model.predict_proba_one({name: x[name]})[y]) for x, y in NEW)
    return 1 - loss / sum(math.log(counts[y] / len(LEARNT)) for _, y in NEW)


@pytest.mark.parametrize(
    ("kind", "names"),
    [(CalibratedNB, list(LEARNT[0][0])), (NaiveBayes, ["latitude", "shop", "order", "noise", "text"])],
)
def test_it_agrees_with_a_model_of_that_field_alone(kind, names):
    found = explains(taught(kind(), LEARNT))
    for name in names:
        assert found[name] == pytest.approx(removed_by(kind, name), abs=0.1 if name == "text" else 0.04), name
    assert found["order"] == pytest.approx(0, abs=1e-9) and found["noise"] < 0.01


@pytest.mark.parametrize("kind", [CalibratedNB, NaiveBayes])
def test_a_field_with_numbers_and_text_has_one_row(kind):
    samples = [({"v": 7 if i % 10 == 0 else "ab"[i % 2]}, i % 2) for i in range(200)]
    (field,) = summarise(taught(kind(), samples))["fields"]
    assert (field["kind"], field["also"]["kind"]) == ("categorical", "gaussian")
    assert field["information"] == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("kind", [CalibratedNB, NaiveBayes])
@pytest.mark.parametrize("labels", ["a" * 50, range(50)], ids=["one class", "a class each"])
def test_nothing_is_explained_where_nothing_can_be(kind, labels):
    model = taught(kind(), [(x, y) for (x, _), y in zip(LEARNT, labels, strict=False)])
    assert max(explains(model).values()) < 0.05
