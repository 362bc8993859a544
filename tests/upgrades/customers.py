"""What releases since 0.3.0 can store, and what is asked of it afterwards. Add new ones, and change none."""

import datetime
import random

import streamnb
from streamnb._hosting import as_one_model, embed_of
from tests.streams import WORDS

START = 1_700_000_000  # 2023-11-14T22:13:20Z
_VECTOR = {"v": "vector"}


def samples(start, end):
    """Ann sends half of them. The class r is the one that is not shared."""
    for i in range(start, end):
        rng = random.Random(i)
        label, customer = rng.choice("ppqqr"), ["ann", "bob", "ann", "cyd", "ann", "dee"][i % 6]
        shift = "pqr".index(label)
        event = {"customer": customer, "card": rng.randrange(3), "at": START + 10 * i}
        event |= {"text": " ".join([*rng.choices(WORDS[shift : shift + 5], k=3), f"shop{customer}"])}
        event |= {"amount": round(rng.gauss(50 + 20 * shift, 20), 2)}
        yield event | {"v": [round(rng.gauss(shift, 1), 3) for _ in range(3)]}, label


def plain():
    return streamnb.CalibratedNB(features=_VECTOR | {"at": "ignore"})


def with_tenants(**settings):
    """With so few tokens, Ann's log of samples is folded into a table and the others' are not."""
    features = _VECTOR | {"at": "ignore"}
    return streamnb.CalibratedNB(
        tenant="customer", shared_classes=["p", "q"], features=features, max_tokens=20_000, **settings
    )


def with_history(model):
    return streamnb.History(["card"], time="at", spans=("5m", "1d")) | model


MODEL_FILES = {
    "vector": plain,
    "vector-ensemble": lambda: streamnb.BayesEnsemble(features=_VECTOR | {"at": "ignore"}),
    "history": lambda: with_history(plain()),
    "tenants": with_tenants,
    "tenants-history": lambda: with_history(with_tenants(half_life=datetime.timedelta(hours=1))),
    # No sample has a note, so only the recording needs the encoder.
    "encoder": lambda: streamnb.Embed(["note"]) | plain(),
}
SERVICES = {
    "serve-history": lambda: as_one_model(with_history(plain())),
    "serve-tenants": lambda: as_one_model(with_history(with_tenants())),
}
SERVICE_OPTIONS = {"time_field": "at", "threshold": 0.5, "unfamiliar": 0.2, "reasons": 1}


def has_tenants(model):
    return getattr(as_one_model(model), "tenant", None) is not None


def seen(model):
    """All that shows of a model or a pipeline."""
    probes, embed = [x for x, _ in samples(300, 306)], embed_of(as_one_model(model))
    return {
        "probabilities": [sorted(model.predict_proba_one(x).items()) for x in probes],
        "familiarity": [model.familiarity_one(x) for x in probes],
        "fields": [model.transform_one(x) for x in probes[:2]] if hasattr(model, "steps") else None,
        "tenants": sorted((k, dict(v)) for k, v in model.tenants.items()) if has_tenants(model) else None,
        "encoder": embed and [embed.fields, embed.model, embed._saved.revision, embed._saved.digest],
    }


def begin_model(model, without=None):
    for x, y in samples(0, 90):
        if x["customer"] != without:
            model.learn_one(x, y)
    for tenant in sorted({"ann", "bob"} - {without}) if has_tenants(model) else ():
        model.rename_class("q", f"queue of {tenant}", tenant=tenant)
    return model


def go_on_with_model(model):
    found = [seen(model)]
    for x, y in samples(90, 110):
        model.learn_one(x, y)
    for tenant in ("ann", "bob") if has_tenants(model) else ():
        model.forget_tenant(tenant)
    return [*found, seen(model)]


def _events(start, end):
    """One in three comes with its label."""
    numbered = enumerate(samples(start, end), start)
    return [x | {"id": i} | ({"label": y} if i % 3 == 0 else {}) for i, (x, y) in numbered]


def _labels(numbers):
    return [{"customer": x["customer"], "event_id": i, "label": y} for i in numbers for x, y in samples(i, i + 1)]


def begin_service(server):
    """It ends with events that wait, labels that wait, and requests that only the journal has."""
    server.wait(400)
    server.events(_events(0, 30))
    server.labels(_labels([*range(1, 30, 4), 44]))
    if has_tenants(server.model):
        server.service.forget("dee")
    server.wait(6)
    server.events(_events(30, 35))
    server.labels(_labels([2, 31, 43]))


def go_on_with_service(server):
    found = {"review": sorted(server.in_review(100)), "again": server.events(_events(0, 2) + _events(30, 32))}
    changed = [label | {"label": y} for label, y in zip(_labels([0, 1, 2, 31]), ["r", None, "q", "r"], strict=True)]
    found["labels"] = server.labels(changed + _labels([4, 10, 11, 32]))
    found["new"] = server.events(_events(42, 46))
    found["model"] = seen(server.exported())
    if has_tenants(server.model):
        server.service.forget("bob")
        server.wait(6)  # for a checkpoint: a replay would lack what Bob did to the weights
        found["erased"] = [sorted(server.in_review(100)), seen(server.exported())]
    return found
