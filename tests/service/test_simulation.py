"""Seeded schedules of kills, full disks, lost stores, restores and clock steps, with clients that retry."""

import collections
import json
import random
import shutil

import pytest

import streamnb
from streamnb.consumers.engine.waiting.database import Database
from streamnb.consumers.errors import ConsumerError
from streamnb.consumers.service.journal import Journal
from streamnb.consumers.service.session import Session
from streamnb.consumers.state.state_dir import StateDir
from streamnb.consumers.web.learning import Post
from tests.service.server import Server
from tests.streams import assert_same, events, probes, taught

WAIT = 10_000
WRITES = [(Journal, "append"), (Journal, "commit"), (Journal, "trim"), (Database, "commit"), (StateDir, "save")]


class Killed(BaseException):
    pass


class World:
    """It knows what was acknowledged, and nothing of how the server keeps that."""

    def __init__(self, seed, folder, monkeypatch):
        self.rng, self.risk, self.struck = random.Random(seed), 0.0, collections.Counter()
        self.default = self.rng.choice([None, "p"])
        options = {"label_wait": WAIT, "default_label": self.default, "keep": self.rng.choice([0, 60])}
        self.server = Server(folder, **options)
        self.sent, self.answers, self.labels, self.open = {}, {}, {}, []
        for owner, name in WRITES:
            monkeypatch.setattr(owner, name, self.with_faults(getattr(owner, name)))

    def with_faults(self, write):
        def faulty(*arguments, **named):
            self.strike()
            result = write(*arguments, **named)
            self.strike()
            return result

        return faulty

    def strike(self):
        if self.rng.random() < self.risk:
            error = self.rng.choice([Killed(), ConsumerError("the disk is full")])
            self.struck[type(error)] += 1
            raise error

    def attempt(self, action):
        """None if the server died, and then it is started again."""
        try:
            return action()
        except (Killed, ConsumerError) as error:
            assert isinstance(error, Killed) or "full" in str(error), error
            self.attempt(self.server.start)
        return None

    def send(self, bodies):
        """Clients at once, each until it is answered."""
        while bodies:
            posts = [Post(has_labels, json.dumps(items).encode()) for has_labels, items in bodies]
            replies = self.attempt(lambda posts=posts: self.server.service.take(posts)) or [None] * len(posts)
            for body, reply in zip(list(bodies), replies, strict=True):
                if isinstance(reply, bytes):
                    self.note(*body, json.loads(reply))
                if reply is not None and getattr(reply, "status", 200) != 503:
                    bodies.remove(body)
            self.attempt(lambda: self.server.wait(self.rng.choice([0, 1, 3])))

    def note(self, has_labels, items, replies):
        for item, reply in zip(items, replies, strict=True):
            if has_labels:
                assert reply["outcome"] != "waiting", "an acknowledged event was lost"
                self.labels[item["event_id"]] = item["label"]
            elif item["id"] in self.answers:
                assert reply == self.answers[item["id"]], "an acknowledged answer was lost"
            else:
                self.sent[item["id"]], self.answers[item["id"]] = item, reply
                self.labels[item["id"]] = item["label"]
                self.open.append(item["id"])

    def some_requests(self):
        rng, bodies = self.rng, []
        held = rng.sample(self.open, min(len(self.open), 4))
        for _ in range(rng.randint(1, 3)):
            new = [{"id": rng.getrandbits(48), "label": rng.choice([None, None, "q"])} for _ in range(3)]
            items = [item | events(rng) for item in new] + [self.sent[name] for name in held[: rng.randint(0, 1)]]
            bodies.append((False, items + [{"label": "r"}, {"label": {}}] * (rng.random() < 0.1)))
        bodies.append((True, [{"event_id": name, "label": rng.choice([*"pqr", None])} for name in held]))
        return rng.sample(bodies, len(bodies))

    def upset(self):
        server, kind = self.server, self.rng.choice(["kill", "store", "restore", "clock", "silence", "export"])
        self.struck[kind] += 1
        if kind == "clock":
            server.wall -= self.rng.choice([1, 500])
        elif kind == "silence":
            self.let_waits_end()
        elif kind == "export":
            server.kill()
            self.check(waits_have_ended=False)
        elif kind == "restore":
            backup = server.backup().rename(server.folder / f"backup{self.struck[kind]}")
            server.move_to(f"restored{self.struck[kind]}")
            server.start(load=backup)
        elif kind == "store":
            server.kill()
            shutil.rmtree(server.state / "waiting-0")
        if kind in ("kill", "store", "export"):
            server.start()

    def let_waits_end(self):
        self.server.wait(3 * WAIT)
        self.server.wait(6)
        self.labels |= {name: self.labels[name] or self.default for name in self.open}
        self.open = []

    def check(self, waits_have_ended):
        unlearnt = self.open if self.default and not waits_have_ended else []
        samples = [
            ({key: value for key, value in self.sent[name].items() if key not in ("id", "label")}, label)
            for name, label in self.labels.items()
            if label is not None and name not in unlearnt
        ]
        try:
            offline = taught(streamnb.NaiveBayes(), samples)
            assert_same(self.server.exported(), offline, probes(streamnb.NaiveBayes), 1e-6)
        except AssertionError as error:
            raise AssertionError("the model is not that of an offline pass") from error

    def run(self):
        try:
            for _ in range(12):
                self.risk = 0.03
                self.send(self.some_requests())
                self.risk = 0.0
                self.server.wait(1)
                if self.rng.random() < 0.4:
                    self.upset()
            waiting = {name for name in self.open if self.labels[name] is None}
            assert set(self.server.in_review(1000)) == waiting, "the review queue was lost"
            self.let_waits_end()
            self.check(waits_have_ended=True)
        finally:
            self.server.kill()
        return self.struck


def run(seed, folder):
    (folder := folder / str(seed)).mkdir()
    with pytest.MonkeyPatch.context() as monkeypatch:
        return World(seed, folder, monkeypatch).run()


@pytest.mark.parametrize("seed", [*range(12), *(pytest.param(i, marks=pytest.mark.slow) for i in range(12, 200))])
def test_the_export_is_an_offline_pass_over_what_was_acknowledged(seed, tmp_path):
    assert run(seed, tmp_path)


def test_a_planted_reply_before_the_commit_is_caught(tmp_path, monkeypatch):
    commit, rng = Journal.commit, random.Random(0)
    monkeypatch.setattr(Journal, "commit", lambda journal: rng.random() < 0.3 or commit(journal))
    with pytest.raises(AssertionError, match="was lost|offline pass|not whole"):
        for seed in range(20):
            run(seed, tmp_path)


def test_a_planted_request_that_is_applied_twice_is_caught(tmp_path, monkeypatch):
    def one_early(session, *given):
        session.shard.offsets = {p: max(at - 1, session.journal.start) for p, at in session.shard.offsets.items()}
        replay(session, *given)

    replay = Session.replay
    monkeypatch.setattr(Session, "replay", one_early)
    with pytest.raises(AssertionError, match="offline pass"):
        for seed in range(20):
            run(seed, tmp_path)
