"""The deployments whose state is kept from each release."""

import datetime

import streamnb

START = 1_700_000_000
WAIT = 100
_WORKERS = {"group": "scorers", "state_topic": "state"}
_LATE = {"label_topic": "labels", "label_wait": WAIT, "default_label": "r"}
_HOUR = datetime.timedelta(hours=1)

# By name: how to make the model, and the daemon's options.
DEPLOYMENTS = {
    "directory": (lambda: streamnb.NaiveBayes(features={"amount": "histogram"}, half_life=_HOUR), {}),
    "directory-ensemble": (streamnb.BayesEnsemble, {}),
    "directory-late": (streamnb.NaiveBayes, _LATE),
    "workers": (lambda: streamnb.NaiveBayes(half_life=_HOUR), _WORKERS),
    "workers-late": (streamnb.NaiveBayes, _WORKERS | _LATE),
}
