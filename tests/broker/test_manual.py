"""The manual's Kafka examples, as they are written."""

import contextlib
import json

import pytest

import streamnb
from tests.manual import BROKER, ROOT, blocks, run_shell


def examples(page, language, broker):
    return "".join(blocks(ROOT / page, language, True)).replace(BROKER, broker.address)


@pytest.mark.parametrize("client", ["confluent"])
def test_the_readme_goes_from_a_file_to_a_topic(local_job, broker, tmp_path):
    from_file = json.loads(run_shell("".join(blocks(ROOT / "README.md", "sh", False)), tmp_path).splitlines()[-1])
    assert (from_file["act"], [set(reason) for reason in from_file["reasons"]]) == (
        True,
        [{"field", "value", "weight"}] * 2,
    )
    assert "1 joined" in run_shell(examples("README.md", "sh", broker), tmp_path)
    alerts = {(answer := json.loads(m.value()))["event_id"]: answer for m in local_job.read("alerts")}
    assert (alerts[1]["act"], alerts[2]["act"], alerts[2]["reasons"]) == (False, True, from_file["reasons"])


def test_kafka_examples(broker, tmp_path, capsys):
    produce = f"streamnb produce - --bootstrap-servers {broker.address} --topic"
    run_shell(f"echo '{{\"label\": 1}}' | {produce} labels", tmp_path)
    if "streamnb produce" not in examples("docs/kafka.md", "sh", broker):
        rows = "amount,country,label\\n12,DE,ok\\n950,BR,fraud\\n15,FR,ok\\n990,BR,fraud\\n"
        run_shell(f"printf '{rows}' | {produce} events", tmp_path)
    for page in ("docs/kafka.md", "docs/scaling-out.md"):
        run_shell(examples(page, "sh", broker), tmp_path)
        assert dict(streamnb.load(tmp_path / "model.snb").class_counts) == {"fraud": 2, "ok": 2}
        (tmp_path / "model.snb").unlink()
    assert '"events": 5' in run_shell(examples("docs/late-labels.md", "sh", broker).strip() + " --json", tmp_path)
    with contextlib.chdir(tmp_path):
        exec(examples("docs/kafka.md", "python", broker))
    assert capsys.readouterr().out.endswith("4 ok\n")
