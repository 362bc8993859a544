"""Tenants and --drop-class in the commands that read files."""

import json

import pytest

import streamnb
from streamnb._hosting import kinds
from tests.engine.test_backtests import write
from tests.tenants.streams import SHARED, assert_same_counts, new_model, stream, taught

TENANTS = "--tenant-field=customer", f"--shared-classes={','.join(SHARED)}"


def rows_of(samples):
    return [event | {"label": label, "at": time} for event, label, time in samples]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def samples(tmp_path):
    found = list(stream(0, 120))
    write(tmp_path / "rows.jsonl", rows_of(found))
    return found


def test_learn_and_predict_answer_as_python_does(cli, samples, tmp_path):
    cli("learn", "rows.jsonl", *TENANTS, "--time-field=at", "--save=m.snb", "--answers=answers.jsonl")
    model, given = new_model(), lines((tmp_path / "answers.jsonl").read_text())
    for (event, label, _), answer in zip(samples, given, strict=True):
        assert answer["probabilities"] == pytest.approx(model.predict_proba_one(event))
        model.learn_one(event, label)
    for (event, _, _), answer in zip(samples, lines(cli("predict", "m.snb", "rows.jsonl").stdout), strict=True):
        assert answer["probabilities"] == pytest.approx(model.predict_proba_one(event))
        assert "customer" not in answer.get("unknown_fields", [])


@pytest.mark.parametrize("late", ["--label-delay=7s", "--label-delay=5", "--label-wait=9s"])
def test_a_backtest_learns_each_label_for_its_own_tenant(cli, samples, late):
    cli("learn", "rows.jsonl", *TENANTS, "--time-field=at", late, "--save=m.snb")
    assert_same_counts(streamnb.load("m.snb"), taught(samples))


def test_a_table_names_tenants_as_json_does_and_a_row_with_none_is_only_answered(cli, tmp_path):
    (tmp_path / "t.csv").write_text("customer,text,label\n7,rail,a\n007,taxi,b\n7.0,bus,a\n,tram,c\n7,ship,b\n")
    report = json.loads(cli("learn", "t.csv", "--tenant-field=customer", "--save=m.snb", "--json").stdout)
    assert (report["events"], report["learned"], report["rejected"]) == (5, 4, 1)
    assert dict(streamnb.load("m.snb").tenants) == {"7": {"a": 2, "b": 1}, "007": {"b": 1}}
    write(tmp_path / "t.jsonl", [{"customer": name, "text": "rail"} for name in (7, 7.0, "7", "007", None)])
    given = lines(cli("predict", "m.snb", "t.jsonl").stdout)
    assert [set(answer["probabilities"]) for answer in given] == [{"a", "b"}] * 3 + [{"b"}, set()]
    for text, offered in [("customer,text\n007,taxi\n", {"b"}), ("text,n\ntaxi,1\n", set())]:
        (tmp_path / "t.csv").write_text(text)
        assert set(json.loads(cli("predict", "m.snb", "t.csv").stdout)["probabilities"]) == offered
    (tmp_path / "t.csv").write_text("custmer,text\n7,taxi\n")
    assert "it has 'custmer'" in cli("predict", "m.snb", "t.csv", status=2).stderr


def test_spellings_join_within_a_tenant_and_never_across(cli, tmp_path):
    labels = [("ann", "Gifts"), ("bob", "gifts"), ("ann", "gifts "), ("bob", "FOOD"), ("bob", "GIFTS")]
    write(tmp_path / "t.jsonl", [{"customer": name, "text": "x", "label": label} for name, label in labels])
    cli("learn", "t.jsonl", *TENANTS, "--save=m.snb")
    assert dict(streamnb.load("m.snb").tenants) == {"ann": {"Gifts": 2}, "bob": {"food": 1, "gifts": 2}}


def test_inspect_and_reports_name_a_private_class_only_for_its_tenant(cli, samples, tmp_path):
    done = cli("learn", "rows.jsonl", *TENANTS, "--time-field=at", "--save=m.snb", "--report=page.html")
    shown = done.stdout + (tmp_path / "page.html").read_text() + cli("inspect", "m.snb").stdout
    assert "secretclass" not in shown and "secretword" not in shown and "4 tenants" in shown
    own = cli("inspect", "m.snb", "--tenant=tenantann", "--json").stdout
    assert json.loads(own)["classes"] == taught(samples).tenants["tenantann"] and own.count("secretclass") == 1
    assert "has no tenant 'eve'" in cli("inspect", "m.snb", "--tenant=eve", status=2).stderr


def test_parts_merge_and_a_plain_model_is_everyones_start(cli, samples):
    taught(samples[:50]).save("a.snb")
    taught(samples[50:]).save("b.snb")
    cli("merge", "a.snb", "b.snb", "--save=whole.snb")
    assert_same_counts(streamnb.load("whole.snb"), taught(samples))
    general = streamnb.CalibratedNB()
    general.learn_one({"text": "petrol station"}, "fuel")
    general.save("general.snb")
    cli("merge", "general.snb", "whole.snb", "--save=first.snb")
    cli("merge", "whole.snb", "general.snb", "--save=last.snb")
    cli("learn", "rows.jsonl", "--load=general.snb", *TENANTS, "--time-field=at", "--save=loaded.snb")
    for model in map(streamnb.load, ["first.snb", "last.snb", "loaded.snb"]):
        assert model.class_counts == taught(samples).class_counts | {"fuel": 1}
        assert model.predict_one({"customer": "new", "text": "petrol station"}) == "fuel"


def test_compare_asks_what_to_share(cli, samples):
    reports = json.loads(cli("compare", "rows.jsonl", *TENANTS, "--json").stdout)
    names = [report["candidate"].removeprefix("--shared-classes ") for report in reports]
    assert names == ["''", ",".join(SHARED), "all"] and reports[1]["accuracy"] > reports[0]["accuracy"]
    assert "the best by" in cli("compare", "rows.jsonl", *TENANTS).stdout


def test_predict_knows_the_fields_of_private_classes(cli, tmp_path):
    model = new_model()
    for number in range(12):
        model.learn_one({"customer": "ann", "amount": number + 0.5}, "food")
        model.learn_one({"customer": "ann", "memo": "clinic"}, "therapy")
    model.save("m.snb")
    write(tmp_path / "t.jsonl", [{"customer": "ann", "memo": "clinic"}])
    assert lines(cli("predict", "m.snb", "t.jsonl").stdout)[0]["prediction"] == "therapy"
    write(tmp_path / "t.jsonl", [{"customer": "ann", "other": "clinic"}])
    assert "no field that the model knows" in cli("predict", "m.snb", "t.jsonl", status=2).stderr
    write(tmp_path / "t.jsonl", [{"customer": "ann", "amount": "much"}] * 12)
    assert "has text in 'amount'" in cli("predict", "m.snb", "t.jsonl", status=2).stderr


def test_each_tenant_has_its_own_entities_which_go_with_it(cli, samples, tmp_path):
    write(tmp_path / "rows.jsonl", [row | {"card": 1} for row in rows_of(samples)])
    cli("learn", "rows.jsonl", *TENANTS, "--time-field=at", "--history=card", "--save=m.snb")
    model = streamnb.load("m.snb")

    def fields(tenant):
        return model.transform_one({"customer": tenant, "card": 1, "at": samples[-1][2]})

    for tenant in ("tenantann", "tenantbob"):
        assert fields(tenant)["card.events_30d"] == pytest.approx(sum(model.tenants[tenant].values()), rel=1e-3)
        assert "secret" not in str(fields(tenant))
    before = fields("tenantbob")
    model.rename_class("secretclassann", "renamedann", tenant="tenantann")
    assert b"secretclassann" not in model.to_bytes()
    model.forget_tenant("tenantann")
    assert fields("tenantann") == fields("new") | {"customer": "tenantann"} and fields("tenantbob") == before
    assert not [trace for trace in (b"tenantann", b"renamedann", b"shopann") if trace in model.to_bytes()]


def test_the_tenant_can_be_an_entity(cli, samples):
    cli("learn", "rows.jsonl", *TENANTS, "--time-field=at", "--history=customer", "--save=m.snb")
    learnt = [field["name"] for field in json.loads(cli("inspect", "m.snb", "--json").stdout)["fields"]]
    assert "customer.events_30d" in learnt and "customer" not in learnt
    model, event = streamnb.load("m.snb"), {"customer": "tenantann", "at": samples[-1][2]}
    count = sum(model.tenants["tenantann"].values())
    assert model.transform_one(event)["customer.events_30d"] == pytest.approx(count, rel=1e-3)
    assert "customer.events_30d" in model.explain_one(event).evidence
    model.forget_tenant("tenantann")
    assert b"tenantann" not in model.to_bytes() and not model.transform_one(event).get("customer.events_30d")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--tenant-field=customer --model=ensemble", "tenants need --model calibrated"),
        ("--tenant-field=customer --half-life=100", "a half-life is in time"),
        ("--tenant-field=customer --half-life=1d", "name it with --time-field"),
        ("--tenant-field=customer --feature=amount=histogram", "no field can be a histogram"),
        ("--tenant-field=label", "is the label"),
        ("--tenant-field=client", "--tenant-field"),
        ("--shared-classes=food", "needs --tenant-field"),
        ("--drop-class=food --default-label=food --label-wait=1d --time-field=at", "is retired by --drop-class"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(cli, samples, options, reason):
    assert reason in cli("learn", "rows.jsonl", *options.split(), status=2).stderr


@pytest.mark.parametrize("model", [*(f"--model={kind}" for kind in kinds()), "--tenant-field=customer"])
def test_a_dropped_class_is_not_answered_and_its_labels_are_rejected(cli, tmp_path, model):
    write(tmp_path / "t.jsonl", [{"customer": 1, "n": i % 3 + 1, "label": "abc"[i % 3]} for i in range(12)])
    cli("learn", "t.jsonl", model, "--save=m.snb")
    report = json.loads(cli("learn", "t.jsonl", "--load=m.snb", "--drop-class=b", "--save=m.snb", "--json").stdout)
    assert (report["learned"], report["rejected_by_cause"]) == (8, {"bad_label": 4})
    assert set(streamnb.load("m.snb").predict_proba_one({"customer": 1, "n": 2})) == {"a", "c"}


def test_the_report_counts_each_tenants_first_event_and_shows_only_what_is_known(cli, tmp_path):
    rows = [("ann", "x", "a"), ("ann", "x", "a"), ("bob", "x", "a"), ("bob", "y", "b"), ("bob", "y", "b")]
    write(tmp_path / "t.jsonl", [{"customer": name, "text": text, "label": label} for name, text, label in rows])
    report = json.loads(cli("learn", "t.jsonl", "--tenant-field=customer", "--json").stdout)
    # As without tenants, the very first is not scored. Bob's first gets no answer, and his second a wrong one.
    assert (report["scored"], report["accuracy"]) == (4, 0.5)
    assert report["classes"] == {"(private class)": {"precision": 2 / 3, "recall": 0.5, "events": 4}}
    shown = cli("learn", "t.jsonl", "--tenant-field=customer").stdout
    assert "accuracy 50.0%\n" in shown and "F1" not in shown


def test_a_shared_class_that_no_label_names_is_pointed_out(cli, samples):
    done = cli("learn", "rows.jsonl", "--tenant-field=customer", "--shared-classes=FOOD,trvel", "--json")
    (warning,) = json.loads(done.stdout)["warnings"]
    assert "--shared-classes 'trvel' is not among the classes" in warning and warning in done.stderr
