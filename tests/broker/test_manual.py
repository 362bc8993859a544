"""The manual's Kafka examples, as they are written."""

import contextlib
import json

import streamnb
from streamnb.consumers import Consumer
from tests.manual import BROKER, ROOT, blocks, run_shell, unmatched


def examples(page, language, broker):
    return "".join(blocks(ROOT / page, language, True)).replace(BROKER, broker.address)


def test_the_readme_goes_from_a_file_to_a_topic(broker, tmp_path):
    printed = run_shell(examples("README.md", "sh", broker), tmp_path)
    assert "1 event, 1 learnt" in printed
    assert not unmatched("".join(blocks(ROOT / "README.md", "json", False)), printed), printed


def test_kafka_examples(broker, tmp_path, capsys):
    produce = f"streamnb produce - --bootstrap-servers {broker.address} --topic"
    run_shell(f"echo '{{\"label\": 1}}' | {produce} labels", tmp_path)
    alone, as_workers = blocks(ROOT / "docs/kafka.md", "sh", True)
    for script in (alone, as_workers):
        run_shell(script.replace(BROKER, broker.address), tmp_path)
        assert dict(streamnb.load(tmp_path / "model.snb").class_counts) == {"fraud": 1, "ok": 1}
        (tmp_path / "model.snb").unlink()
    assert '"events": 3' in run_shell(examples("docs/late-labels.md", "sh", broker).strip() + " --json", tmp_path)
    with contextlib.chdir(tmp_path):
        exec(examples("docs/python.md", "python", broker))
    assert capsys.readouterr().out.endswith("2 ok\n")


def test_a_history_goes_from_a_file_to_alerts(broker, tmp_path):
    events = [{"id": n, "time": 1772409700 + n, "card": "c1", "terminal": f"t{n}", "amount": 40.5} for n in (7, 20)]
    (tmp_path / "events.json").write_text(json.dumps(events))
    script = "".join(blocks(ROOT / "docs/history.md", "sh", False))
    script += f"""
        export STREAMNB_BOOTSTRAP_SERVERS={broker.address}
        streamnb produce events.json --topic card-payments
        echo '{{"id": 7, "label": "fraud"}}' | streamnb produce - --topic chargebacks
        streamnb consume --topic card-payments --id-field id --load start.snb --start-at earliest \\
            --state-dir cards --label-topic chargebacks --label-wait 30d --output-topic card-alerts \\
            --positive fraud --threshold 0.5 --reasons 3 --until-end
        python -m kafka.consumer -b {broker.address} -t card-alerts \\
            -C auto_offset_reset=earliest -C consumer_timeout_ms=3000
    """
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
