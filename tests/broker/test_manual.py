"""The manual's Kafka examples, as they are written."""

import contextlib
import json

import streamnb
from streamnb.consumers import Consumer
from tests.manual import BROKER, ROOT, blocks, run_shell, unmatched


def examples(page, language, broker):
    return "".join(blocks(ROOT / page, language, True)).replace(BROKER, broker.address)


def test_the_readme_goes_from_a_file_to_a_topic(broker, tmp_path):
    readme = ROOT / "README.md"
    printed = run_shell("".join(blocks(readme, "sh", False)) + examples("README.md", "sh", broker), tmp_path)
    assert "2 events, 1 learnt" in printed and "still waiting for a label: 1 event" in printed
    assert not unmatched("".join(blocks(readme, "json", False)), printed), printed


def test_kafka_examples(broker, tmp_path, capsys):
    produce = f"streamnb produce - --bootstrap-servers {broker.address} --topic"
    run_shell(f"echo '{{\"label\": 1}}' | {produce} labels", tmp_path)
    for page in ("docs/kafka.md", "docs/scaling-out.md"):
        run_shell(examples(page, "sh", broker), tmp_path)
        assert dict(streamnb.load(tmp_path / "model.snb").class_counts) == {"fraud": 2, "ok": 2}
        (tmp_path / "model.snb").unlink()
    assert '"events": 5' in run_shell(examples("docs/late-labels.md", "sh", broker).strip() + " --json", tmp_path)
    with contextlib.chdir(tmp_path):
        exec(examples("docs/kafka.md", "python", broker))
    assert capsys.readouterr().out.endswith("4 ok\n")


def test_a_history_goes_from_a_file_to_alerts(broker, tmp_path):
    script = "".join(blocks(ROOT / "docs/history.md", "sh", False)) + examples("docs/history.md", "sh", broker)
    answers = [json.loads(line) for line in run_shell(script, tmp_path).splitlines() if line.startswith('{"id"')]
    alert, other = sorted(answers, key=lambda answer: answer["event_id"])
    assert (alert["act"], other["act"]) == (True, False)
    assert "terminal.still_fraud" in [reason["field"] for reason in alert["reasons"]]


def test_a_consumer_takes_a_history_and_remembers_it(broker, tmp_path):
    event = {"card": "c1", "amount": 5, "label": "ok"}
    options = {"bootstrap_servers": broker.address, "topic": "cards", "state_dir": tmp_path, "until_end": True}
    for count, more in enumerate([{"history": ["card"], "history_spans": "30d"}, {}], 1):
        produce = f"streamnb produce - --bootstrap-servers {broker.address} --topic cards"
        run_shell(f"echo '{json.dumps(event)}' | {produce}", tmp_path)
        consumer = Consumer(streamnb.CalibratedNB(), **options, **more)
        consumer.run()
        assert consumer.model[0].transform_one(event)["card.events_30d"] == count
