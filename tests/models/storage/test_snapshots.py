"""Saved models come back whole, and anything else is refused."""

import base64
import copy
import datetime
import enum
import json
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pytest

import streamnb
from streamnb import CategoricalNB, NaiveBayes, SnapshotError
from streamnb._reports.summary import summarise
from streamnb._storage.container import from_payload, to_payload
from streamnb._storage.envelope import seal, unseal, version_of
from streamnb._storage.snapshot import MAGIC
from tests.streams import KINDS, probes, stream, taught

SAVED = Path(__file__).parents[1] / "saved"
FEATURES = {"amount": "histogram", "text": "bernoulli"}


class Colour(enum.Enum):
    RED = 1


def test_keys_keep_their_types():
    keys = [
        ("a", (1, None)),
        7,
        2**80,
        0.5,
        "7",
        "\ud800",
        b"b",
        datetime.date(2024, 1, 2),
        frozenset([1, "a"]),
    ]
    model = taught(CategoricalNB(), [({key: key}, (i, "label")) for i, key in enumerate(keys)])
    loaded = streamnb.from_bytes(taught(model, [(dict.fromkeys(keys, "other"), "rest")]).to_bytes())
    assert [loaded.p_feature_given_class(key, key, (i, "label")) for i, key in enumerate(keys)] == [2 / 3] * 9


def test_other_types_pickle_but_do_not_save():
    model = taught(CategoricalNB(), [({"c": Colour.RED}, Colour.RED)])
    assert pickle.loads(pickle.dumps(model)).predict_one({}) is Colour.RED
    with pytest.raises(SnapshotError, match="Colour"):
        model.to_bytes()


def test_damage_is_named():
    data = taught(NaiveBayes(), stream(NaiveBayes, 3)).to_bytes()
    for size in range(len(data)):
        with pytest.raises(SnapshotError, match="truncated"):
            streamnb.from_bytes(data[:size])
    for at in range(20, len(data)):
        with pytest.raises(SnapshotError, match="checksum"):
            streamnb.from_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
    with pytest.raises(SnapshotError, match="newer format version 4"):
        streamnb.from_bytes(seal(MAGIC, 4, b"{}"))
    with pytest.raises(SnapshotError, match="not a streamnb model"):
        streamnb.from_bytes(pickle.dumps([1]))


def poisoned(data, rng):
    poison = rng.choice([np.float64, np.int32])(rng.choice([-1, 0, 1, 3, 2**31 - 1])).tobytes()
    poison = rng.choice([poison, poison, np.float64(rng.choice([np.nan, np.inf, 1e270, 1e-320])).tobytes()])
    at = rng.randrange(0, len(data), len(poison))
    return data[:at] + poison + data[at + len(poison) :]


def mutate(node, rng):
    """Change one place in a document. Its arrays are bytes or base64, and its keys may be the bytes of JSON."""
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    value = node[key]
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        mutate(value, rng)
    elif isinstance(value, bytes) and value[:1] + value[-1:] == b"[]" and value != b"[]" and rng.random() < 0.9:
        mutate(keys := json.loads(value), rng)
        node[key] = json.dumps(keys).encode()
    elif isinstance(value, bytes) and value and rng.random() < 0.8:
        node[key] = poisoned(value, rng)
    elif isinstance(value, str) and len(value) % 4 == 0 and len(value) > 12 and rng.random() < 0.8:
        node[key] = base64.b64encode(poisoned(base64.b64decode(value + "==="), rng)).decode()
    else:
        node[key] = rng.choice(
            [None, -1, 0, 1, 2, 2**30, 2**70, 1e99, "", "x", [], [[]], {}, {"int": "z"}, [value] * 2]
        )


def refusals(data, samples, tries):
    """How many changed copies of the file are refused. The others must work."""
    rng, version, payload = random.Random(0), version_of(data), unseal(MAGIC, 3, data, "model")
    intact = from_payload(payload, Any) if version == 3 else json.loads(payload)
    refused = 0
    for _ in range(tries):
        mutate(document := copy.deepcopy(intact), rng)
        changed = to_payload(document) if version == 3 else json.dumps(document).encode()
        try:
            loaded = streamnb.from_bytes(seal(MAGIC, version, changed))
            for x, y in samples[:10]:
                assert all(0 <= p <= 1 for p in loaded.predict_proba_one(x).values())
                loaded.learn_one(x, y)
            summarise(loaded)
        except (SnapshotError, streamnb.InvalidSample):
            refused += 1
    return refused


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_wrong_contents_under_a_valid_checksum(kind):
    samples = stream(kind, 40)
    model = NaiveBayes(features=FEATURES, half_life=9, max_tokens=12) if kind is NaiveBayes else kind()
    assert 300 < refusals(taught(model, samples).to_bytes(), samples, 600) < 600


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["v1-BayesEnsemble", "v2-CalibratedNB"])
def test_wrong_contents_in_an_old_format(name):
    assert 100 < refusals((SAVED / f"{name}.snb").read_bytes(), stream(NaiveBayes, 10), 200) < 200


def test_a_payload_is_a_line_of_json_and_raw_parts():
    value = {"a": [b"\n\xff", b""], "$bytes": 1, "b": {"$$bytes": memoryview(b"xyz")}}
    payload = to_payload(value)
    assert payload == b'{"a":[{"$bytes":2},{"$bytes":0}],"$$bytes":1,"b":{"$$$bytes":{"$bytes":3}}}\n\n\xffxyz'
    assert from_payload(payload, Any) == value
    for wrong in (payload[:-1], payload + b"!", b'{"$bytes":-1}\n', b'{"$bytes":true}\nx', b"[" * 10**5, b""):
        with pytest.raises(SnapshotError):
            from_payload(wrong, Any)


def test_many_keys_come_back_in_order():
    model = taught(streamnb.MultinomialNB(), [(dict.fromkeys([*map(str, range(40_000)), 7], 1), "p")])
    assert streamnb.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickle_names_only_the_package(kind):
    data = pickle.dumps(taught(kind(), stream(kind, 3)))
    assert b"streamnb" in data and b"streamnb." not in data


def test_equal_histories_give_equal_bytes_in_any_process():
    script = (
        "import sys, streamnb; from tests.streams import *;"
        "m = streamnb.NaiveBayes(max_tokens=9); taught(m, stream(type(m), 99) + [({'s': set(WORDS)}, 'p')]);"
        "sys.stdout.buffer.write(m.to_bytes())"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.snb"
    NaiveBayes().save(path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        taught(NaiveBayes(), stream(NaiveBayes, 3)).save(path)
    assert streamnb.load(path).classes_ == []
    assert list(tmp_path.iterdir()) == [path]


def test_a_special_file_is_written_into(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    model = taught(NaiveBayes(), stream(NaiveBayes, 3))
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        model.save(path)
        assert pipe.read() == model.to_bytes()
    assert path.is_fifo()


def test_arrow_scalars_are_the_values_that_they_hold():
    labels = pa.array(["a", "b", None])
    model = taught(NaiveBayes(), [({"n": pa.scalar(1), "s": labels[2]}, labels[i % 2]) for i in range(4)])
    assert model.to_bytes() == taught(NaiveBayes(), [({"n": 1}, y) for y in "abab"]).to_bytes()
    with pytest.raises(streamnb.InvalidSample, match="label is missing"):
        model.learn_one({}, labels[2])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind is not streamnb.CalibratedNB])
def test_files_of_format_1_open_whole(kind):
    model = streamnb.load(SAVED / f"v1-{kind.__name__}.snb")
    expected = json.loads((SAVED / "v1-scores.json").read_text())[kind.__name__]
    assert type(model) is kind
    assert [model.joint_log_likelihood(x) for x in probes(kind)[:3]] == [
        pytest.approx(scores) for scores in expected
    ]


@pytest.mark.parametrize("kind", [streamnb.NaiveBayes, streamnb.CalibratedNB, streamnb.TAN, streamnb.BayesEnsemble])
def test_files_of_format_2_open_whole(kind):
    model = streamnb.load(SAVED / f"v2-{kind.__name__}.snb")
    saved = json.loads((SAVED / "v2-scores.json").read_text())
    assert type(model) is kind
    assert [model.joint_log_likelihood(x) for x in saved["probes"]] == [
        pytest.approx(scores) for scores in saved[kind.__name__]
    ]
