"""What a host relies on: weights that learn from late labels and with workers, and frozen copies."""

import random

import numpy as np
import pytest

import streamnb
from streamnb import BayesEnsemble, CalibratedNB, NaiveBayes
from streamnb._hosting import ServedModel, frozen, merged
from tests.models.weighing import calibration_error, echoes, prequential, tickets
from tests.streams import KINDS, probes, stream, taught


def runs_of_labels(size, classes):
    """The last label nearly always predicts the next, and says nothing of the one 200 later."""
    rng, y = random.Random(0), 0
    for _ in range(size):
        y = rng.randrange(classes) if rng.random() < 0.03 else y
        yield {"v": rng.gauss(y, classes / 2), "w": rng.random()}, y


def late(model, samples, delay, keep=lambda memo: memo):
    served = ServedModel(model)
    teacher, memos, hits, confidences = served.teacher(), [], [], []
    for i, (x, y) in enumerate(samples):
        (prediction, probabilities), memo = served.answer_and_memo(x)
        memos.append(keep(memo))
        if probabilities:
            hits.append(prediction == y)
            confidences.append(max(probabilities.values()))
        if i >= delay:
            teacher.learn(*samples[i - delay], None, memos[i - delay])
    return np.array(hits), np.array(confidences)


@pytest.mark.parametrize("classes", [2, 12])
def test_late_labels_judge_what_was_said_at_the_time(classes):
    samples = list(runs_of_labels(8000, classes))
    with_memos, without = (late(BayesEnsemble(), samples, 200, keep) for keep in (lambda m: m, lambda m: None))
    assert calibration_error(*with_memos) < 0.15 < 0.2 < calibration_error(*without)
    assert with_memos[0].mean() > without[0].mean()


def purchases(size, delay):
    """Forty classes, with the fields of a history that begins empty and gets its labels late."""
    rng, history, rows = random.Random(0), streamnb.History(["card", "shop"], time="at"), []
    kinds = rng.choices(range(40), [1 / (k + 1) for k in range(40)], k=300)
    for i in range(size):
        shop = int(300 * rng.random() ** 2)
        x = {"at": 1.7e9 + 600 * i, "card": 3 * kinds[shop] + rng.randrange(12), "shop": shop, "sum": rng.random()}
        rows.append((x, f"c{kinds[shop] if rng.random() < 0.8 else rng.choice(kinds)}"))
        if i >= delay:
            history.learn_label(*rows[i - delay])
        yield history.transform_one(x), rows[i][1]
        history.learn_one(x)


@pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])
def test_late_labels_of_many_classes_do_not_lead_the_weights_astray(kind):
    hits, confidences = (column[-1000:] for column in late(kind(), list(purchases(3000, 500)), 500))
    assert hits.mean() > 0.65 and confidences.mean() == pytest.approx(hits.mean(), abs=0.15)


@pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])
def test_a_memo_used_at_once_teaches_what_the_sample_would(kind):
    samples = stream(NaiveBayes, 300)
    model, direct = kind(), taught(kind(), samples)
    late(model, samples, 0)
    for x in probes(NaiveBayes):
        assert model.predict_proba_one(x) == pytest.approx(direct.predict_proba_one(x), abs=0.03)


def test_a_memo_is_small():
    samples = [({f"f{j}": random.Random(9 * i + j).random() for j in range(8)}, i % 2) for i in range(500)]
    for kind, most in [(CalibratedNB, 70), (BayesEnsemble, 130)]:
        assert len(ServedModel(taught(kind(), samples)).answer_and_memo(samples[0][0])[1]) < most
    model = taught(BayesEnsemble(), [(x, i % 300) for i, (x, _) in enumerate(tickets(900))])
    assert len(ServedModel(model).answer_and_memo({"text": "why is my parcel so late"})[1]) < 200


@pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])
def test_a_memo_outlives_new_classes_new_fields_and_a_restart(kind):
    model, x = taught(kind(), stream(NaiveBayes, 50)), {"new": 2.0, "amount": 30.0, "text": "red cash"}
    memo = ServedModel(model).answer_and_memo(x)[1]
    taught(model, [({"new": float(i), "newer": "a"}, f"class {i % 5}") for i in range(20)])
    models = [model, streamnb.from_bytes(model.to_bytes()), streamnb.from_bytes(model.to_bytes())]
    for each, given in zip(models, [memo, memo, None], strict=True):
        for label in ("p", "class 1", "unheard of"):
            ServedModel(each).teacher().learn(x, label, None, given)
    assert models[0].to_bytes() == models[1].to_bytes() != models[2].to_bytes()
    assert models[0].class_counts == models[2].class_counts


@pytest.mark.parametrize("kind", [CalibratedNB, BayesEnsemble])
def test_a_memo_that_does_not_fit_costs_no_sample(kind):
    rng, samples = random.Random(0), stream(NaiveBayes, 500)

    def damaged(memo):
        at = rng.randrange(len(memo or b"-"))
        return memo and memo[:at] + rng.randbytes(rng.randrange(3)) + memo[at + rng.choice([1, 500]) :]

    model = kind()
    late(model, samples, 0, damaged)
    assert sum(model.class_counts.values()) == 500
    assert sum(streamnb.from_bytes(model.to_bytes()).predict_proba_one(samples[0][0]).values()) == pytest.approx(1)


@pytest.mark.parametrize("data", [tickets, echoes])
def test_two_workers_do_as_well_as_one_process(data):
    samples, hits = list(data(4000)), []
    shards, workers = [CalibratedNB(), CalibratedNB()], [ServedModel(CalibratedNB()) for _ in range(2)]
    for i, (x, y) in enumerate(samples):
        if i % 100 == 0:
            saved = [streamnb.from_bytes(bytes(frozen(shard)())) for shard in shards]
            for worker in workers:
                worker.show(merged(saved, CalibratedNB()))
        hits.append(workers[i % 2].answer(x)[0] == y)
        workers[i % 2].teacher(shards[i % 2]).learn(x, y, None, None)
    assert np.mean(hits) > prequential(CalibratedNB(), samples)[0].mean() - 0.01
    whole = merged(shards, CalibratedNB())
    assert sum(whole.class_counts.values()) == len(samples)
    assert calibration_error(*prequential(whole, data(1500, seed=1))) < 0.04


def test_a_shard_saves_its_own_counts_and_the_weights_of_the_whole():
    served, shard = ServedModel(taught(CalibratedNB(), echoes(200))), CalibratedNB()
    for x, y in echoes(10, seed=1):
        served.teacher(shard).learn(x, y, None, None)
    saved = streamnb.from_bytes(shard.to_bytes())
    assert sum(saved.class_counts.values()) == saved._core.weights.samples == 10
    assert saved._core.weights.mean(1) == served.model._core.weights.mean(1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_frozen_copy_is_the_model_as_it_was(kind):
    model = taught(kind(), stream(kind, 60))
    encode, expected = frozen(model), model.to_bytes()
    taught(model, stream(kind, 60, seed=1))
    assert bytes(encode()) == expected


def test_a_frozen_copy_of_many_slices():
    model = taught(streamnb.MultinomialNB(), [(dict.fromkeys([*map(str, range(120_000)), 7, ("t", 1)], 1), "a")])
    assert bytes(frozen(model)()) == model.to_bytes()
