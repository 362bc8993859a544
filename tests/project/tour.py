"""Uses every model and the file commands a little, and prints what came of it as lines of JSON."""

import json
import sys
from pathlib import Path

import msgspec
import pandas as pd

import streamnb
from streamnb._hosting import summarise, why_inexact
from streamnb.consumers.cli import main
from tests.streams import KINDS, probes, stream, taught


def show(value):
    print(msgspec.json.encode(value).decode(), flush=True)  # unlike json, it refuses NumPy's floats


def use(model):
    kind = type(model)
    samples, x = stream(kind, 60), probes(kind)[0]
    for sample in samples:
        model.predict_one(sample[0])
        model.learn_one(*sample)
    model = streamnb.from_bytes(model.to_bytes())
    if not why_inexact(model, False):
        model.merge(taught(model.clone(), samples[:5]))
        model.unlearn_one(*samples[0])
        model.rename_class("p", "q")
    frame = pd.DataFrame([x for x, _ in samples[:10]])
    model.learn_many(frame, pd.Series([y for _, y in samples[:10]]))
    show([model.predict_proba_one(x), model.explain_one(x).evidence, model.predict_many(frame).tolist()])
    if hasattr(model, "familiarity_one"):
        show(model.familiarity_one(x))
    show(sorted(msgspec.to_builtins(summarise(model))))


def run(*arguments):
    sys.argv = ["streamnb", *arguments]
    try:
        main()
    except SystemExit as end:
        assert not end.code


for kind in KINDS:
    use(kind())
use(streamnb.NaiveBayes(features={"amount": "histogram", "text": "bernoulli"}, max_tokens=12))
use(streamnb.CalibratedNB(half_life=0.5, max_tokens=40))
tenants = streamnb.CalibratedNB(tenant="user.plan", shared_classes=["p", "q"])
taught(tenants, known := [(x, y) for x, y in stream(streamnb.CalibratedNB, 60) if "user" in x])
show([tenants.explain_one(known[0][0]).evidence, tenants.familiarity_one(known[0][0])])
tenants.forget_tenant("free")
show(streamnb.from_bytes(tenants.to_bytes()).predict_proba_one(known[0][0]))
rows = [x | {"label": y, "at": second} for second, (x, y) in enumerate(stream(streamnb.NaiveBayes, 60))]
Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
pd.json_normalize(rows).to_csv("rows.csv", index=False)
run("learn", "rows.jsonl", "--time-field", "at", "--label-delay", "5s", "--save", "m", "--json", "--report", "r")
run("learn", "rows.csv", "--load", "m", "--budget", "0.1", "--positive", "p", "--json")
run("predict", "m", "rows.csv", "--explain", "--threshold", "0.5", "--reasons", "2")
