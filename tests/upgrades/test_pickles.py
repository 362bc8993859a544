"""A release's pickles answer as they did, and learn on as they would have."""

import pickle

import pytest

import streamnb
from tests.streams import probes, stream, taught
from tests.upgrades.customers import START
from tests.upgrades.releases import RELEASES, each_saved, read_json

PICKLES = [file for release in RELEASES for file in sorted(release.glob("pickles/*.pickle"))]


@pytest.mark.parametrize("file", PICKLES, ids=lambda file: f"{file.parts[-3]}-{file.stem}")
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_pickle_opens_whole(file, saved_again):
    expected = read_json(file.with_name("scores.json"))[file.stem]
    model, kind = pickle.loads(file.read_bytes()), getattr(streamnb, expected["kind"])
    if saved_again:
        model = streamnb.from_bytes(model.to_bytes())
    assert type(model) is kind
    assert [model.joint_log_likelihood(x) for x in probes(kind)[:3]] == list(map(pytest.approx, expected["saved"]))
    timed = file.stem == "timed"
    taught(model, [(x, y, 1.0, START + i if timed else None) for i, (x, y) in enumerate(stream(kind, 60))][40:])
    assert model.joint_log_likelihood(probes(kind)[0]) == pytest.approx(expected["later"][0])


def test_an_explanation_opens_from_the_module_that_a_release_names():
    kind = streamnb.NaiveBayes
    explanation = taught(kind(), stream(kind, 20)).explain_one(probes(kind)[0])
    data = pickle.dumps(explanation, protocol=0)
    released = data.replace(b"cstreamnb\nExplanation", b"cstreamnb._reports.explanation\nExplanation")
    assert released != data and pickle.loads(released) == explanation


@each_saved("estimator.pickle")
@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_a_fitted_estimator_opens_whole(folder):
    fitted, expected = pickle.loads((folder / "estimator.pickle").read_bytes())
    assert fitted.predict_proba(probes(streamnb.NaiveBayes)).tolist() == list(map(pytest.approx, expected))
