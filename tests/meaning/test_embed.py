"""`Embed` in Python: its vectors, its model's files, and its place in a saved model."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamnb
from streamnb import CalibratedNB, Embed, History
from streamnb._meaning import encoder
from streamnb._meaning.files import usage_of
from tests.manual import ROOT, blocks, run_shell
from tests.meaning.conftest import MODEL

TICKETS = [
    ("My card has not arrived", "delivery"),
    ("I was charged twice", "billing"),
    ("Where is my parcel", "delivery"),
    ("This fee is wrong", "billing"),
    ("Still waiting for the package", "delivery"),
    ("Refund my money", "billing"),
]
SHORT = {"sentence_bert_config.json": {"max_seq_length": 6}}
BY_CLS = {"1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}


def vector(value, embed=None):
    return (embed or Embed(["text"])).transform_one({"text": value}).get("text:vector")


def taught(model, tickets=TICKETS):
    for number, (text, label) in enumerate(tickets):
        model.learn_one({"text": text, "card": number % 2, "at": 1e9 + number}, label)
    return model


def test_vectors_are_those_that_the_models_graph_gives_for_its_own_pooling_and_limit(downloaded, copy):
    import onnxruntime

    session = onnxruntime.InferenceSession(downloaded / "onnx/model.onnx")

    def tokens(*ids):
        ids = np.array([[101, *ids, 102]])
        return session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})[0][0]

    hello, world = 7592, 2088  # in BERT's vocabulary
    other = Embed(["text"], copy(SHORT | BY_CLS))
    for found, expected in [
        (vector("Hello world"), tokens(hello, world).mean(axis=0)),
        (vector("hello " * 510 + "world " * 50_000), tokens(*[hello] * 510).mean(axis=0)),
        (vector("hello world hello world hello", other), tokens(hello, world, hello, world)[0]),
    ]:
        assert found == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, (512, "mean", "", False)),
        ({"tokenizer_config.json": {}, "config.json": {"max_position_embeddings": 514}}, (512, "mean", "", False)),
        ({"tokenizer_config.json": None, "config.json": None}, (128, "mean", "", False)),
        ({"sentence_bert_config.json": {"max_seq_length": 9, "do_lower_case": True}}, (9, "mean", "", True)),
        ({"1_Pooling/config.json": {"pooling_mode": "max", "include_prompt": True}}, (512, "max", "", False)),
        ({"1_Pooling/config.json": {"pooling_mode_lasttoken": True}}, (512, "lasttoken", "", False)),
        (
            {"config_sentence_transformers.json": {"prompts": {"q": "query: "}, "default_prompt_name": "q"}},
            (512, "mean", "query: ", False),
        ),
    ],
)
def test_how_to_use_a_model_is_read_from_its_files(copy, files, expected):
    assert usage_of(copy(files)) == expected


def test_a_vector_does_not_depend_on_its_batch(monkeypatch):
    texts, embed = [f"batch {text}" for text, _ in TICKETS] + ["a", "long " * 40], Embed(["text"])
    monkeypatch.setattr(encoder, "_REMEMBERED", 0)
    alone = np.array([vector(text, embed) for text in texts])
    for library in (pd, pl):
        *together, last = embed.transform_many(library.DataFrame({"text": [*texts, None]}))["text:vector"]
        assert np.array(together) == pytest.approx(alone, abs=1e-6) and last is None


def test_what_counts_as_a_text():
    assert [vector(value) for value in (None, "", " \n", float("nan"), [], {})] == [None] * 6
    for value, text in [(["a", None, {"b": "c"}], "a c"), (12.0, "12"), ("a\ud800", "a?"), (np.str_("a"), "a")]:
        assert vector(value) == pytest.approx(vector(text), abs=1e-6)
    embed = Embed(["mail.body", "title"])
    for x in ({"mail": {"body": "a", "to": "b"}}, {"mail.body": "a"}, {"mail": [{"body": "a"}]}):
        added = embed.transform_one(x)
        assert (added.pop("mail.body:vector") == vector("a")).all() and added == x


def test_predicting_and_then_learning_encodes_once(monkeypatch):
    model, runs, run = Embed(["text"]) | CalibratedNB(), [], encoder.Encoder._run
    monkeypatch.setattr(encoder.Encoder, "_run", lambda self, texts: runs.append(texts) or run(self, texts))
    model.predict_one({"text": "only here"})
    model.learn_one({"text": "only here"}, "a")
    assert len(runs) == 1


@pytest.mark.parametrize("kind", [CalibratedNB, streamnb.BayesEnsemble])
def test_it_knows_words_that_it_never_saw(kind):
    model = taught(Embed(["text"]) | kind())
    assert [model.predict_one({"text": text}) for text in ("shipping", "overbilled")] == ["delivery", "billing"]
    assert "text:vector" in str(model.explain_one({"text": "shipping"}))


@pytest.mark.parametrize("order", ["E", "EH", "HE"])
def test_a_file_and_a_pickle_hold_all_the_steps(order, tmp_path):
    steps = {"E": Embed(["text"]), "H": History(["card"], time="at")}
    first, *others = [*map(steps.get, order), CalibratedNB()]
    for other in others:
        first = first | other
    model, x = taught(first), {"text": "shipping", "card": 1, "at": 1e9 + 9}
    model.save(tmp_path / "model.snb")
    for again in (streamnb.load(tmp_path / "model.snb"), pickle.loads(pickle.dumps(model)), taught(model.clone())):
        assert len(again) == len(order) + 1
        assert again.predict_proba_one(x) == pytest.approx(model.predict_proba_one(x))


def test_a_pipeline_tells_a_foreign_subject_in_known_words():
    model = streamnb.Embed(["text"]) | streamnb.CalibratedNB()
    things = ["card", "parcel", "letter", "order", "package", "refund"]
    forms = {
        "My {} has not arrived": "late",
        "Where is my {}": "late",
        "I lost my {}": "lost",
        "My {} was stolen": "lost",
    }
    rows = [
        ({"text": f"{form.format(thing)}{end}"}, y)
        for end in ("", " today")
        for thing in things
        for form, y in forms.items()
    ]
    model.learn_many([x for x, _ in rows], [y for _, y in rows])
    assert (
        model.familiarity_one({"text": "I lost my temper"})
        < 0.05
        < model.familiarity_one({"text": "I lost a parcel"})
    )


def test_frames_merging_and_unlearning():
    def counts(model):
        return dict(model[-1].class_counts)

    whole, first, second = (Embed(["text"]) | CalibratedNB() for _ in range(3))
    frame = pd.DataFrame(TICKETS, columns=["text", "label"])
    whole.learn_many(frame[["text"]], frame["label"])
    assert list(whole.predict_many(pd.DataFrame({"text": ["shipping", "overbilled"]}))) == ["delivery", "billing"]
    taught(first, TICKETS[:3]).merge(taught(second, TICKETS[3:]))
    assert counts(first) == counts(whole) == {"billing": 3, "delivery": 3}
    whole.unlearn_one({"text": TICKETS[0][0]}, "delivery")
    assert counts(whole) == {"billing": 3, "delivery": 2}
    with pytest.raises(ValueError, match="the embedding is 'text' by .* in one and none in the other"):
        first.merge(taught(CalibratedNB()))


def test_a_saved_model_takes_its_encoder_from_anywhere_and_refuses_another(copy, monkeypatch):
    own = copy()
    data = taught(Embed(["text"], own) | CalibratedNB()).to_bytes()
    assert len(Embed(["text"]) | streamnb.from_bytes(data)[-1]) == 2
    (own / "sentence_bert_config.json").write_text('{"max_seq_length": 6}')
    with pytest.raises(ValueError, match="was made with the encoder"):
        streamnb.from_bytes(data)
    monkeypatch.setenv("STREAMNB_EMBED_MODEL", MODEL)
    loaded = streamnb.from_bytes(data)
    assert loaded.predict_one({"text": "shipping"}) == "delivery"
    with pytest.raises(ValueError, match="the model learnt with 'text' by"):
        Embed(["text"], own) | loaded[-1]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"onnx/model.onnx": None}, "it has no onnx/model.onnx"),
        ({"tokenizer.json": None}, "it has no tokenizer.json"),
        ({"onnx/model.onnx": "a pointer of Git LFS"}, "INVALID_PROTOBUF"),
        ({"modules.json": [{"type": "models.Dense", "path": "2_Dense"}]}, "pools by mean and Dense"),
        ({"modules.json": [{"type": "models.Pooling", "path": "1_Pooling"}]}, "it lacks '1_Pooling/config.json'"),
    ],
)
def test_an_encoder_that_cannot_be_used_is_refused_at_once(copy, files, cause):
    with pytest.raises(ValueError, match=f"cannot get the encoder .*{cause}.*hf download"):
        Embed(["text"], copy(files))


def test_other_refusals(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for make, cause in [
        (lambda: Embed(["text"], "nobody/nothing"), "cannot get the encoder.*--embed-model FOLDER"),
        (lambda: Embed(["text"], "./nowhere"), "no such folder"),
        (lambda: Embed([]), "list of paths"),
        (lambda: Embed(["text"]) | streamnb.NaiveBayes(), "reads vectors"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make()
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match=r"pip install 'streamnb\[embed\]'"):
        Embed(["text"])


def test_the_extra_is_imported_only_for_an_encoder():
    program = "import sys, streamnb.consumers.cli.serve; streamnb.Embed; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert {"onnxruntime", "tokenizers", "huggingface_hub"}.isdisjoint(loaded.split())


def test_the_manuals_example(tmp_path):
    (script,) = blocks(ROOT / "docs" / "meaning.md", "sh", False)
    assert json.loads(run_shell(script, tmp_path).splitlines()[-1])["prediction"] == "delivery"
