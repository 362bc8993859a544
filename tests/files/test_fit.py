"""Predicting a file whose fields are not the model's."""

import functools

import pytest

from streamnb import BayesEnsemble, GaussianNB, MultinomialNB, NaiveBayes
from streamnb.consumers.errors import UsageError
from tests.files.test_parquet import parquet
from tests.streams import taught

EVENT = {"age": 3, "user": {"city": "Oslo"}, "v": [1, 2], "sent_at": "2025-01-01", "debug": 1}


@pytest.fixture(params=[NaiveBayes, BayesEnsemble])
def predict(read, request):
    model = taught(request.param(features={"debug": "ignore"}), [(EVENT, "a")])
    return functools.partial(read, required={}, known=["age", "user.city"], predictor=model)


@pytest.mark.parametrize(
    "content",
    ["height,label\n1,a\n", "label\na\n", '{"user": {"height": 1}}', '[{"Ages": 1}]', parquet({"height": [1]})],
    ids=range(5),
)
def test_no_known_field_is_an_error(predict, content):
    with pytest.raises(UsageError, match="no field that the model knows.*the model knows 'age'"):
        predict(content)


def test_a_file_without_its_header_is_told_so(predict):
    with pytest.raises(UsageError, match="looks headerless.*--columns"):
        predict("1,2,x\n8,9,y\n")
    assert predict("1,2,x\n", columns=["age", "v", "user.city"]) == [{"age": 1, "v": 2, "user.city": "x"}]


def test_some_known_fields_are_enough(predict):
    assert predict("AGE,v.0,v.1,height,sent_at,debug,label\n1,,,,,,\n") == [{"age": 1}]
    assert predict('{"v": [3, 4]}') == [{"v": [3, 4]}]
    assert predict(parquet({"user": [{"city": "Oslo"}]})) == [{"user": {"city": "Oslo"}}]


def test_keys_that_are_tokens(read):
    predict = functools.partial(
        read, required={}, predictor=taught(MultinomialNB(), [({"win": 1, "cash": 2}, "a")])
    )
    assert predict("win,lunch\n1,0\n") == [{"win": 1, "lunch": 0}]
    assert predict('{"lunch": 1}') == [{"lunch": 1}]  # new words are usual
    with pytest.raises(UsageError, match="no field that the model knows"):
        predict("lunch,noon\n1,0\n")


def test_a_model_learnt_from_an_array_knows_no_names(read):
    with pytest.raises(UsageError, match="not a name"):
        read("a,b\n1,2\n", required={}, predictor=taught(GaussianNB(), [({0: 1.0, 1: 2.0}, "a")]))
