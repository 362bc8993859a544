"""The rules on streams of scores."""

from pathlib import Path

import numpy as np
import pytest

import streamnb
from streamnb.consumers.decisions.decider import Decider
from streamnb.consumers.decisions.options import RuleOptions
from streamnb.consumers.decisions.rules import Budget, TargetPrecision
from streamnb.consumers.sections import pack, unpack
from streamnb.consumers.state.shard import Shard

SIZE = 20_000
RANDOM = np.random.default_rng(0)
UNIFORM, CHANCE = RANDOM.random(SIZE), RANDOM.random(SIZE)
SAVED = Path(__file__).parent / "saved"


def run(rule, scores, right=None, delay=0):
    scores, acts = scores.tolist(), []
    for i, score in enumerate(scores):
        acts.append(rule.act(score))
        if right is not None and i >= delay:
            rule.learn(scores[i - delay], bool(right[i - delay]))
    return np.array(acts)


@pytest.mark.parametrize(
    "scores",
    [
        UNIFORM,
        UNIFORM.round(),
        np.full(SIZE, 0.3),
        UNIFORM**200,
        UNIFORM * np.linspace(1, 0.1, SIZE),
        np.where(np.arange(SIZE) < 9000, UNIFORM / 10, UNIFORM),
    ],
    ids=["even", "saturated", "constant", "tiny", "sinking", "jumping"],
)
def test_a_budget_is_kept(scores):
    assert run(Budget(0.05), scores)[2000:].reshape(3, -1).mean(axis=1) == pytest.approx([0.05] * 3, abs=0.005)


def test_a_budget_goes_to_the_highest_scores():
    assert UNIFORM[run(Budget(0.05), UNIFORM)].mean() > 0.96
    assert run(Budget(1), UNIFORM[:100])[1:].all()


@pytest.mark.parametrize("delay", [0, 500])
def test_a_target_precision_is_met_through_drift(delay):
    right = np.where(np.arange(SIZE) < 8000, UNIFORM**0.1, UNIFORM**0.5) > CHANCE
    acts = run(TargetPrecision(0.9), UNIFORM, right, delay)
    assert not acts[: delay + 20].any()
    for part, share in [(slice(2000, 8000), 0.8), (slice(12_000, None), 0.3)]:
        assert right[part][acts[part]].mean() == pytest.approx(0.905, abs=0.02)
        assert acts[part].mean() > share


def test_a_precision_that_labels_do_not_show_is_not_acted_on():
    assert not run(TargetPrecision(0.9), UNIFORM).any()
    assert not run(TargetPrecision(0.95), UNIFORM, CHANCE < 0.6).any()


def test_a_target_precision_stops_when_all_goes_wrong_and_resumes():
    right = np.arange(SIZE) // 4000 != 1
    acts = run(TargetPrecision(0.9), UNIFORM, right)
    assert acts[3000:4000].mean() > 0.99 and not acts[4500:8000].any() and acts[-1000:].mean() > 0.99


@pytest.mark.parametrize(("kind", "value"), [(Budget, 0.1), (TargetPrecision, 0.8)])
def test_a_restored_rule_decides_as_the_first_would_have(kind, value):
    scores, right = UNIFORM[:4000].round(2), CHANCE[:4000] < UNIFORM[:4000]
    first, second = kind(value), kind(value)
    run(first, scores[:1777], right)
    second.restore(unpack(pack(first.state())))
    assert (run(second, scores[1777:], right[1777:]) == run(kind(value), scores, right)[1777:]).all()


@pytest.mark.parametrize(("name", "value", "threshold"), [("budget", 0.2, 0.8), ("target_precision", 0.8, 0.6)])
def test_a_saved_rule_opens_for_the_same_rule_only(name, value, threshold):
    shard = Shard(
        streamnb.NaiveBayes(), {}, saved_at=1.2345, sections={"rule": (SAVED / f"v2.{name}").read_bytes()}
    )
    same, other = Decider(RuleOptions(**{name: value})), Decider(RuleOptions(**{name: value}, positive="x"))
    assert same.restore([shard]) and not other.restore([shard])
    assert (same.rule.threshold, other.rule.threshold) == (pytest.approx(threshold, abs=0.1), None)
    assert same.checkpoint == "1970-01-01T00:00:01.234Z"
