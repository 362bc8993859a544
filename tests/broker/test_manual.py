"""The manual's Kafka examples, as they are written."""

import contextlib

import streamnb
from tests.manual import BROKER, ROOT, blocks, run_shell


def test_kafka_examples(broker, tmp_path, capsys):
    def examples(page, language):
        return "".join(blocks(ROOT / page, language, True)).replace(BROKER, broker.address)

    run_shell(
        f"echo '{{\"label\": 1}}' | streamnb produce - --bootstrap-servers {broker.address} --topic labels",
        tmp_path,
    )
    for page in ("README.md", "docs/kafka.md", "docs/scaling-out.md"):
        run_shell(examples(page, "sh"), tmp_path)
        assert dict(streamnb.load(tmp_path / "model.snb").class_counts) == {"fraud": 2, "ok": 2}
        (tmp_path / "model.snb").unlink()
    assert '"learned": 4' in run_shell(examples("docs/late-labels.md", "sh").strip() + " --json", tmp_path)
    with contextlib.chdir(tmp_path):
        exec(examples("docs/kafka.md", "python"))
    assert capsys.readouterr().out.endswith("4 ok\n")
