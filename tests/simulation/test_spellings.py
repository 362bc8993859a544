"""One class however it is spelt, through kills, rebalances and late labels."""

import collections

import pytest

from tests.simulation.deployment import LATE, WORKERS, Deployment
from tests.simulation.world import World, run_schedules

SPELLINGS = {"p": ["pay", "Pay ", "PAY"], "q": ["quit", " Quit"], "r": ["r", "r "]}


class CarelessWorld(World):
    def __init__(self, seed, folder, **deployment):
        super().__init__(seed, folder, **deployment)
        self.unsent = collections.deque(map(self._respelt, self.unsent))

    def _respelt(self, record):
        if not isinstance(record.value, dict) or "label" not in record.value:
            return record
        return record._replace(value=record.value | {"label": self.rng.choice(SPELLINGS[record.value["label"]])})

    def exported(self):
        model = super().exported()
        assert len({label.lower()[0] for label in model.classes_}) == len(model.classes_)
        for label in model.classes_:
            model.rename_class(label, label.lower()[0])
        return model


@pytest.mark.parametrize("workers", [False, True], ids=["alone", "workers"])
@pytest.mark.parametrize("late", [False, True], ids=["inline", "late"])
def test_the_model_is_that_of_clean_labels(folder, workers, late):
    run_schedules(CarelessWorld, range(15), folder, workers=workers, late=late)


@pytest.mark.parametrize("store", [{}, WORKERS], ids=["alone", "workers"])
def test_the_options_and_the_scores_follow_the_class(folder, store):
    deployment = Deployment(folder, **LATE, **store, default_label="fine", positive="FRAUD", learn_when="label")
    for key, label in enumerate(["fraud", "Fraud ", "Fine", "Fraud", "Fine", "Fraud"]):
        deployment.send("events", key, {"v": key}, 2 * key)
        deployment.send("labels", key, {"label": label}, 2 * key + 1)
    deployment.send("labels", 5, {"label": "FRAUD"}, 13)
    deployment.send("events", 6, {"v": 2}, 14)
    deployment.end_all_waits()
    report = deployment.run()
    assert dict(deployment.saved().model.class_counts) == {"Fraud": 4, "Fine": 3}
    assert (report["focus"]["class"], report["late_labels"]["corrected"]) == ("Fraud", 0)
    deployment.send("events", 7, {"v": 2, "label": "fINE"}, 10**5)
    deployment.run(rename_class="FINE=Good")
    assert dict(deployment.saved().model.class_counts) == {"Fraud": 4, "Good": 4}
