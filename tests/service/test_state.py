"""Backups, rollback, damage and the disk."""

import json
import shutil
import sqlite3

import pytest

from streamnb import SnapshotError
from streamnb.consumers.errors import ConsumerError, UsageError
from streamnb.consumers.options import iso_time
from streamnb.consumers.service.journal import DamagedJournal, Journal, path_in
from streamnb.consumers.state.backup import read_model_or_backup
from streamnb.consumers.state.shard import Shard
from streamnb.consumers.state.state_dir import StateDir
from streamnb.consumers.web.learning import Refused
from tests.service.server import tickets


def test_a_backup_has_all_that_was_acknowledged(serve):
    server = serve()
    server.events([*tickets(6), {"id": "early", "text": "refund"}])
    server.wait(6)
    first = server.events({"id": "late", "text": "crash"})
    server.label("seed0", "bug")
    server.kill()
    backup = server.backup()
    assert read_model_or_backup(backup)[0].class_counts == {"billing": 1, "login": 2, "bug": 3}
    shutil.rmtree(server.state)
    for _ in "12":
        server.start(load=backup)
        assert server.events({"id": "late", "text": "crash"}) == first
        assert sorted(server.in_review()) == ["early", "late"]
    assert [server.label(name, "login") for name in ("early", "seed0")] == ["joined", "corrected"]


def test_a_backup_that_was_cut_short_is_refused(serve):
    server = serve()
    server.events(tickets(3))
    backup = server.backup()
    backup.write_bytes(backup.read_bytes()[:-53])  # its last part, which is empty
    server.move_to("restored")
    with pytest.raises(SnapshotError, match="backup.shard"):
        server.start(load=backup)


def test_rolling_back_replays_all_but_the_skipped_labels(serve):
    server = serve()
    server.events([{"id": i, "v": i} for i in range(4)])
    server.label(0, "good")
    server.wait(10)
    began = iso_time(server.wall + 1)
    server.wait(10)
    server.label(1, "wrong")
    server.events({"id": 4, "label": "wrong"})
    server.wait(10)
    span = f"{began}/{iso_time(server.wall)}"
    server.label(2, "good")
    with pytest.raises(UsageError, match="has already read labels within --skip"):
        server.start(skip=[span])
    backup = server.backup(at=began)
    server.move_to("mended")
    server.start(load=backup, skip=[span], rename_class=["good=fine"])
    assert (server.counts, server.status()["skipped_labels"]) == ({"fine": 2}, 2)
    assert sorted(server.in_review()) == [1, 3, 4]
    server.start()
    assert (server.label(1, "good"), server.counts) == ("joined", {"fine": 3})


@pytest.mark.parametrize("id_field", ["id", None])
def test_lost_waiting_records_are_rebuilt_from_the_journal(serve, id_field):
    server = serve(id_field=id_field)
    ids = [reply["event_id"] for reply in server.events([{"id": i} for i in range(3)])]
    server.label(ids[0], "a")
    server.wait(6)
    server.label(ids[1], "a")
    server.kill()
    shutil.rmtree(server.state / "waiting-0")
    assert server.exported().class_counts == {"a": 2}
    server.start()
    assert server.in_review() == ids[2:]
    assert [server.label(name, "b") for name in ids] == ["corrected", "corrected", "joined"]


def test_a_rebuilding_tells_an_early_label_from_one_of_an_ended_wait(serve):
    server = serve(label_wait="1m")
    server.events({"id": "ended"})
    server.wait(40)
    server.labels([{"event_id": name, "label": name} for name in ("ended", "early", "met")])
    server.events({"id": "met"})
    server.wait(40)
    server.kill()
    shutil.rmtree(server.state / "waiting-0")
    server.start()
    assert server.status()["waiting_labels"] == 1
    with pytest.raises(Refused, match="is taken"):
        server.events({"id": "ended", "v": 2})
    server.events({"id": "early"})
    assert (server.counts, server.status()["waiting_labels"]) == ({"ended": 1, "early": 1, "met": 1}, 0)


@pytest.mark.parametrize("harm", ["DELETE FROM requests WHERE first = 1", "UPDATE requests SET data = x'00'", None])
def test_a_damaged_journal_stops_it(serve, harm):
    server = serve()
    for i in range(3):
        server.events({"id": i, "label": "a"})
        server.wait(6 * (i == 0))
    server.kill()
    if harm:
        sqlite3.connect(path_in(server.state), isolation_level=None).execute(harm).connection.close()
    else:
        shutil.rmtree(path_in(server.state).parent)
    for action in (server.exported, server.start):
        with pytest.raises(DamagedJournal, match="Restore a backup"):
            action()
    server.export(save=server.folder / "m", at=iso_time(server.wall))
    assert read_model_or_backup(server.folder / "m")[0].class_counts == {"a": 1}


def test_with_its_checkpoints_lost_a_backup_and_the_journal_give_everything(serve):
    server = serve()
    server.events({"label": "a"})
    backup = server.backup()
    server.events({"label": "b"})
    server.kill()
    for file in StateDir(server.state).files():
        file.unlink()
    with pytest.raises(ConsumerError, match="requests but no checkpoint"):
        server.start()
    server.start(load=backup)
    assert server.counts == {"a": 1, "b": 1}


def test_the_oldest_checkpoint_can_be_restored_after_its_requests_were_trimmed(serve):
    server = serve(label_wait="1s", keep=0)
    for label in "ab":
        server.events({"label": label})
        server.wait(6)
        server.wait(0)
    backup = server.backup(at=iso_time(server.wall - 6))
    server.move_to("restored")
    server.start(load=backup)
    assert server.counts == {"a": 1, "b": 1}


def test_a_full_disk_refuses_and_passes(serve):
    server = serve()
    server.events({"id": 1, "label": "a"})
    server.service._running.session.journal._run("PRAGMA max_page_count = 1")
    with pytest.raises(Refused, match="disk is full") as caught:
        server.events({"id": 2, "label": "b", "text": "long " * 5000})
    assert server.counts == {"a": 1}
    status = server.status()
    assert (caught.value.status, status["ready"], "disk is full" in status["warnings"][0]) == (503, False, True)
    server.wait(1)
    assert (server.counts, server.status()["ready"], server.status()["warnings"]) == ({"a": 1}, True, [])
    assert server.label(2, "b") == "waiting"


def test_disk_use_is_bounded_by_the_wait_and_keep(serve):
    server, rows = serve(label_wait="20s", keep="30s"), []
    for _ in range(120):
        server.events([{"v": 1}] * 3)
        server.wait(2)
        journal = Journal(server.state, read_only=True)
        rows.append(journal.end - journal.start)
        journal.close()
    assert max(rows) <= 3 * (2 * 20 + 30 + 30) / 2
    assert server.service._running.review._database.run("SELECT count(*) FROM review")[0][0] <= 3 * 15
    backup = server.backup(at=iso_time(server.wall - 30))
    server.move_to("restored")
    server.start(load=backup)
    assert server.status()["lifetime"]["events"] == 360


def test_neither_host_takes_the_others_state(serve, cli):
    server = serve()
    refusal = cli("consume", "--bootstrap-servers", "unused", "--topic", "t", "--state-dir", server.state, status=2)
    assert "is that of serve --learn" in refusal.stderr
    server.move_to("kafka")
    server.state.mkdir()
    StateDir(server.state).save(0, Shard(server.model, {"topic": "payments"}).to_bytes())
    with pytest.raises(UsageError, match="follows a Kafka topic"):
        server.start()


def test_its_checkpoints_are_listed(serve, cli):
    server = serve()
    for label in "ab":
        server.events({"label": label})
        server.wait(6)
    listed = json.loads(cli("checkpoints", "--state-dir", server.state, "--json").stdout)
    assert [list(checkpoint["classes"]) for checkpoint in listed[-2:]] == [["a"], ["a", "b"]]


def test_a_replayed_request_counts_once_in_the_run_that_took_it(serve):
    def counts():
        server.service.figures()
        report = server.service.monitor.report()
        return [report["events"], report["learned"], report["late_labels"]["joined"], report["lifetime"]["learned"]]

    server = serve()
    server.events([*tickets(6), {"id": "open", "text": "refund"}])
    server.label("open", "bug")
    before = counts()
    assert before[:2] == [7, 7]
    server.service.start()  # as after a failed write
    assert counts() == before
    server.events({"id": "unreported", "text": "crash", "label": "bug"})
    server.service.start()
    assert counts()[:2] == [8, 8]
    server.events({"id": "last", "text": "crash", "label": "bug"})
    server.start()
    assert counts() == [0, 0, 0, 9] and server.service.monitor.report()["scored"] == 0
