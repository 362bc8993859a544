"""The manual's Kafka examples, as they are written."""

import contextlib

import streamnb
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
