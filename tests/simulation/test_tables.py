"""Following a table in the daemon, together with the other options."""

import datetime

import pytest

import streamnb
from tests.events.tables import assert_follows, change, history
from tests.simulation.deployment import WORKERS, Deployment


@pytest.mark.parametrize("store", [{}, WORKERS], ids=["alone", "workers"])
def test_the_model_follows_the_table_through_a_rename_and_a_restore(folder, store):
    deployment = Deployment(folder, **store, envelope="debezium", budget=0.2, positive="fraud", reasons=1)
    changes, table = history(450, labels=("ok", "fraud", "fruad", None))

    def run(part, **options):
        for key, value in part:
            deployment.send("events", key, value)
        return deployment.run(**options)

    run(changes[:200])
    run(changes[200:350], rename_class="fruad=fraud", classes="ok,fraud")
    (folder / "backup").write_bytes(deployment.saved().to_bytes())
    (folder / "restored").mkdir()
    deployment.options |= {"state_dir": folder / "restored", "state_topic": None, "load": folder / "backup"}
    report = run(changes[350:])
    assert (report["rejected"], [text for text in report["warnings"] if "unlearn" in text]) == (0, [])
    renamed = [row | {"label": "fraud"} if row["label"] == "fruad" else row for row in table]
    assert_follows(deployment.saved().model, renamed)
    assert len(deployment.answers()) == sum(value["op"] in "cr" for _, value in changes if value)


@pytest.mark.parametrize(("ahead", "rejected"), [(0, {}), (86_400, {"bad_time": 2})])
def test_a_row_from_the_future_is_rejected_since_it_could_not_be_unlearnt(folder, ahead, rejected):
    deployment = Deployment(folder, envelope="debezium", time_field="at")
    row = {"v": 1, "at": deployment.cluster.clock.now + ahead, "label": "ok"}
    deployment.send("events", 0, change("c", after=row))
    deployment.send("events", 0, change("u", before=row, after=row | {"label": "fraud"}))
    report = deployment.run(streamnb.NaiveBayes(half_life=datetime.timedelta(hours=1)))
    assert (report["rejected_by_cause"], deployment.saved().model.classes_) == (
        rejected,
        [] if ahead else ["fraud"],
    )
