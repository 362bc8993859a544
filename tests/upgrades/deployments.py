"""The deployments whose state is kept from each release. Add new ones, and change none."""

import datetime

import streamnb
from streamnb._hosting import as_one_model
from tests.upgrades.customers import plain, with_history, with_tenants

WAIT = 100
_WORKERS = {"group": "scorers", "state_topic": "state"}
_LATE = {"label_topic": "labels", "label_wait": WAIT, "default_label": "r"}
_SILENT = {"label_topic": "labels", "label_wait": WAIT, "silence_confirms": True, "learn_when": "wait-ends"}
_OPERATED = {
    "start_at": "2023-11-14T22:13:40Z",
    "skip": "2023-11-14T22:15:50Z/2023-11-14T22:16:10Z",
    "rename_class": "q=queue",
    "classes": "p,queue,r",
}
_TIMED = _LATE | {"time_field": "at"}
_HOUR = datetime.timedelta(hours=1)

# By name: how to make the model, and the daemon's options.
DEPLOYMENTS = {
    "directory": (lambda: streamnb.NaiveBayes(features={"amount": "histogram"}, half_life=_HOUR), {}),
    "directory-ensemble": (streamnb.BayesEnsemble, {}),
    "directory-late": (streamnb.NaiveBayes, _LATE),
    "workers": (lambda: streamnb.NaiveBayes(half_life=_HOUR), _WORKERS),
    "workers-late": (streamnb.NaiveBayes, _WORKERS | _LATE),
    "directory-decisions": (streamnb.CalibratedNB, _SILENT | {"budget": 0.3, "positive": "p"}),
    "workers-operated": (streamnb.NaiveBayes, _WORKERS | _LATE | _OPERATED),
    "directory-history": (lambda: as_one_model(with_history(plain())), _TIMED | {"unfamiliar": 0.2}),
    "directory-tenants": (lambda: as_one_model(with_history(with_tenants())), _TIMED | {"allow_forget": True}),
    "workers-tenants": (with_tenants, _WORKERS | _TIMED | {"allow_forget": True}),
}
OF_CUSTOMERS = {"directory-history", "directory-tenants", "workers-tenants"}
# These depend on the order of their events.
IN_ONE_PARTITION = {"directory-ensemble", "directory-decisions", *OF_CUSTOMERS}
BACKED_UP = {"directory-late", "workers-operated", *OF_CUSTOMERS}
