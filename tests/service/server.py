"""`serve --learn` in this process, on a clock that the test moves. Its files are real."""

import contextlib
import json
from concurrent.futures import Future

import httpx

import streamnb
from streamnb._hosting import empty_like
from streamnb.consumers.cli.operating import export
from streamnb.consumers.clock import Clock
from streamnb.consumers.daemon.recall import recall
from streamnb.consumers.daemon.runtime import Runtime
from streamnb.consumers.kafka.options import ClientOptions
from streamnb.consumers.service.options import ServiceOptions
from streamnb.consumers.service.service import Service
from streamnb.consumers.state.options import StoreOptions
from streamnb.consumers.web.learning import Post, Refused
from streamnb.consumers.web.serving import serving
from tools.ports import free_port

START = 1_700_000_000.0


def at_once(work):
    done = Future()
    try:
        done.set_result(work())
    except Exception as error:
        done.set_exception(error)
    return done


class Server:
    """Events have an `id`, unless the options say otherwise. A restart is given only the options that it names."""

    def __init__(self, folder, model=None, **options):
        self.folder, self.model = folder, model or streamnb.NaiveBayes()
        self.wall, self.elapsed = START, 0.0
        self.state = folder / "state"
        self.service = None
        self.start(**{"id_field": "id"} | options)

    def start(self, **options):
        """As after `kill -9`, if it was running."""
        self.kill()
        self.options, _ = recall(ServiceOptions(state_dir=self.state, **options))
        self.state.mkdir(exist_ok=True)
        runtime = Runtime(Clock(lambda: self.elapsed, None, lambda: self.wall), in_background=at_once)
        self.service = Service(empty_like(self.model), self.options, runtime)
        self.service.start()

    def kill(self):
        if self.service:
            self.service.close()

    def move_to(self, name):
        self.kill()
        self.state = self.folder / name

    def wait(self, seconds):
        self.wall += seconds
        self.elapsed += seconds
        self.service.tend()

    def post(self, body, has_labels):
        (reply,) = self.service.take([Post(has_labels, json.dumps(body).encode())])
        if isinstance(reply, Refused):
            raise reply
        return json.loads(reply)

    def events(self, body):
        return self.post(body, False)

    def labels(self, body):
        return self.post(body, True)

    def label(self, event_id, label):
        return self.labels({"event_id": event_id, "label": label})["outcome"]

    def review(self, limit=9, reviewer=None):
        return json.loads(self.service.review(limit, reviewer))

    def in_review(self, *arguments):
        return [item["event_id"] for item in self.review(*arguments)]

    def status(self):
        self.service.figures()
        return self.service.monitor.status()

    @property
    def counts(self):
        return dict(self.service.served.model.class_counts)

    def export(self, **outputs):
        export(StoreOptions(state_dir=self.state), ClientOptions(), **outputs)

    def exported(self):
        self.export(save=self.folder / "exported.snb")
        return streamnb.load(self.folder / "exported.snb")

    def backup(self, at=None):
        self.export(checkpoint=self.folder / "backup.shard", at=at)
        return self.folder / "backup.shard"

    @contextlib.contextmanager
    def served(self):
        service, port = self.service, free_port()
        with (
            serving(service.monitor, service.served, self.options, str(port), False, service),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, verify=False, timeout=30) as http,
        ):
            yield http


def tickets(count):
    texts = {"billing": "invoice charge refund", "login": "password locked account", "bug": "crash error screen"}
    names = list(texts) * count
    return [{"id": f"seed{i}", "text": texts[names[i]], "label": names[i]} for i in range(count)]
