"""Each option of `consume` means the same as a flag, a variable, a config key and a keyword."""

import dataclasses
import json
from pathlib import Path

import pytest

import streamnb
from streamnb._hosting import summarise
from streamnb.consumers import Consumer
from streamnb.consumers.cli import consume, logs
from streamnb.consumers.daemon import consumer
from streamnb.consumers.daemon.options import Options
from tests.upgrades.surface import command_line

# Two runs, since some options exclude each other. None has its default here.
COMMON = {"bootstrap-servers": "memory", "topic": "events"}
ALONE = COMMON | {
    "state-dir": Path("state"),
    "keep": "2d",
    "start-at": "2026-03-01T12:00Z",
    "rename-class": ["a=b", "c=d"],
    "skip": ["2026-01-01/2026-01-02", "2026-02-01/2026-02-02"],
    "classes": "b,d",
    "drop-class": ["e", "f"],
    "allow-forget": True,
    "label": "outcome.y",
    "time-field": "at",
    "id-field": "n",
    "label-topic": "labels",
    "label-wait": "1h",
    "default-label": False,
    "learn-when": "wait-ends",
    "max-waiting-bytes": 5000,
    "spill-dir": Path("spill"),
    "positive": "b",
    "threshold": 0.25,
    "top": 2,
    "reasons": 3,
    "decoder": "json:loads",
    "label-decoder": "json:dumps",
    "max-record-bytes": 100,
    "output-topic": "answers",
    "dead-letter-topic": "rejects",
    "checkpoint-interval": "1m",
    "until-end": True,
    "accept-gap": True,
    "max-reject-share": 0.75,
    "stall-timeout": "1h",
    "http": "127.0.0.1:8000",
    "http-no-token": True,
    "load": Path("model.snb"),
}
WORKER = COMMON | {
    "state-topic": "state",
    "group": "scorers",
    "client": "confluent",
    "client-setting": ["a.b=1", "c=x"],
    "schema-registry": "http://127.0.0.1:8081",
    "registry-setting": ["timeout=3"],
    "envelope": "connect",
    "label-topic": "labels",
    "label-wait": "1h",
    "silence-confirms": True,
    "budget": 0.05,
}
OTHER_RULE = COMMON | {"state-dir": Path("state"), "target-precision": 0.9, "unfamiliar": 0.05}
HISTORY = {"history": ["card", "shop"], "history-spans": "1h,2d"}  # they end up with the model
TENANTS = {"tenant-field": "customer", "shared-classes": "a,b"}  # and so do these
EMBED = {"embed": ["text"], "embed-model": "Xenova/all-MiniLM-L6-v2"}  # tests/meaning gives these
# A Consumer is given a model, and leaves logging to the program.
NO_KEYWORDS = {
    "model": "calibrated",
    "feature": ["a=ignore", "b=lognormal"],
    "param": ["alpha=2"],
    "half-life": "1h",
    "log-format": "json",
    "client-logs": True,
}
IN_PYTHON = {
    "client-setting": {"client_settings": {"a.b": "1", "c": "x"}},
    "registry-setting": {"registry_settings": {"timeout": "3"}},
    "decoder": {"decoder": json.loads},
    "label-decoder": {"label_decoder": json.dumps},
}


class Started(BaseException):
    pass


def texts(value):
    return [json.dumps(each, default=str).strip('"') for each in (value if isinstance(value, list) else [value])]


def as_flags(options, monkeypatch):
    return [
        f"--{name}" + f"={text}" * (value is not True) for name, value in options.items() for text in texts(value)
    ]


def as_variables(options, monkeypatch):
    for name, value in options.items():
        monkeypatch.setenv("STREAMNB_" + name.upper().replace("-", "_"), " ".join(texts(value)))
    return []


def as_config(options, monkeypatch):
    Path("job.toml").write_text("".join(f"{k} = {json.dumps(v, default=str)}\n" for k, v in options.items()))
    return ["--config", "job.toml"]


def test_no_option_is_left_out_here():
    flags = {name.removeprefix("consume --") for name in command_line() if name.startswith("consume --")}
    assert flags - {"config", "json"} == {*ALONE, *WORKER, *OTHER_RULE, *HISTORY, *TENANTS, *EMBED, *NO_KEYWORDS}


@pytest.mark.parametrize("give", [as_flags, as_variables, as_config])
@pytest.mark.parametrize("options", [ALONE, WORKER, OTHER_RULE], ids=["alone", "worker", "other-rule"])
def test_each_way_gives_the_daemon_what_the_keywords_do(cli, monkeypatch, options, give):
    def start(model, options):
        raise Started(model, options)

    logging = []
    monkeypatch.setattr(consume, "Daemon", start)
    monkeypatch.setattr(consumer, "Daemon", start)
    monkeypatch.setattr(consume, "recall", lambda options: (options, None))
    monkeypatch.setattr(logs, "set_up", lambda *arguments: logging.append(arguments))
    streamnb.CalibratedNB(features={"a": "ignore", "b": "lognormal"}, half_life=3600).save("model.snb")
    with pytest.raises(Started) as command:
        cli("consume", *give(options | NO_KEYWORDS, monkeypatch))
    keywords = {}
    for name, value in options.items():
        keywords |= IN_PYTHON.get(name, {name.replace("-", "_"): value})
    with pytest.raises(Started) as program:
        Consumer(streamnb.NaiveBayes(), **keywords)
    model, given = command.value.args
    assert given == program.value.args[1]
    assert {f.name for f in dataclasses.fields(Options) if getattr(given, f.name) != f.default} == keywords.keys()
    assert (type(model), model.alpha, len(model.features)) == (streamnb.CalibratedNB, 2, 2)
    assert (model.half_life.total_seconds(), logging[-1]) == (3600, ("json", True))


@pytest.mark.parametrize("give", [as_flags, as_variables, as_config])
def test_each_way_gives_the_model_a_history(cli, monkeypatch, give):
    def start(model, options):
        raise Started(summarise(model)["history"])

    monkeypatch.setattr(consume, "Daemon", start)
    with pytest.raises(Started) as command:
        cli("consume", *give(OTHER_RULE | HISTORY, monkeypatch))
    [history] = command.value.args
    assert (history["fields"], history["spans"]) == (["card", "shop"], ["1h", "2d"])


@pytest.mark.parametrize("give", [as_flags, as_variables, as_config])
def test_each_way_gives_the_model_tenants(cli, monkeypatch, give):
    def start(model, options):
        raise Started(model.tenant, model.shared_classes)

    monkeypatch.setattr(consume, "Daemon", start)
    monkeypatch.setattr(consumer, "Daemon", start)
    with pytest.raises(Started) as command:
        cli("consume", *give(OTHER_RULE | TENANTS, monkeypatch))
    with pytest.raises(Started) as program:
        Consumer(**{name.replace("-", "_"): value for name, value in (OTHER_RULE | TENANTS).items()}).run()
    assert command.value.args == program.value.args == ("customer", ("a", "b"))


@pytest.mark.parametrize("give", [as_flags, as_variables, as_config])
def test_each_way_asks_for_json(cli, monkeypatch, give):
    Path("rows.csv").write_text("v,label\n1,a\n")
    assert json.loads(cli("learn", "rows.csv", *give({"json": True}, monkeypatch)).stdout)["learned"] == 1
