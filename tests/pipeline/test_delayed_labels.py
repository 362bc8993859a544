"""--label-delay."""

import json

import pytest

import streamnb
from tests.streams import assert_same, taught


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("delay", [["7"], ["70s", "--time-field", "at"]])
def test_each_row_is_predicted_before_the_labels_in_its_span(cli, tmp_path, delay):
    samples = [({"c": f"v{i * i % 5}"}, "ab"[i // 9 % 2]) for i in range(300)]
    rows = [x | {"label": y} | ({"at": 10 * i} if len(delay) > 1 else {}) for i, (x, y) in enumerate(samples)]
    path = write(tmp_path / "rows.jsonl", rows)
    done = cli("learn", path, "--model=naive", "--json", "--save", "m", "--label-delay", *delay)
    model, right = streamnb.NaiveBayes(), []
    for i, (x, y) in enumerate(samples[8:], 8):
        model.learn_one(*samples[i - 8])
        right.append(model.predict_one(x) == y)
    report = json.loads(done.stdout)
    assert (report["learned"], report["scored"]) == (300, len(right))
    assert report["accuracy"] == pytest.approx(sum(right) / len(right))
    assert_same(streamnb.load("m"), taught(streamnb.NaiveBayes(), samples), [x for x, _ in samples[:5]])


@pytest.mark.parametrize(
    "delay, named", [("1h", "--time-field"), ("-3", "--label-delay"), ("soon", "--label-delay")]
)
def test_a_delay_that_cannot_apply_is_refused(cli, tmp_path, delay, named):
    rows = write(tmp_path / "rows.jsonl", [{"v": 1, "label": "a"}])
    assert named in cli("learn", rows, f"--label-delay={delay}", status=2).stderr
