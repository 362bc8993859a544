"""Keeps the model that is served in step with its source."""

import logging
import time
from collections.abc import Hashable

from streamnb import SnapshotError
from streamnb._hosting import label_text

from ..decisions.score import missing_positive
from ..errors import ConsumerError, Interruption, UsageError
from ..monitoring.monitor import Monitor
from ..steps import EmbedOptions
from ..tenants import tenant_path
from ..web.predictor import Predictor
from .sources import Loaded, Source

log = logging.getLogger("streamnb")

_OTHER_RULE = "the daemon does not run this rule with this --positive"
_UNKNOWN = object()  # a version that differs from every other


class Replica:
    """A model is read whole before it takes the last one's place, so no request waits for it or sees half of it."""

    def __init__(
        self, source: Source, predictor: Predictor, monitor: Monitor, embedding: EmbedOptions | None = None
    ) -> None:
        self._embedding = embedding or EmbedOptions()
        self._source = source
        self._predictor = predictor
        self._monitor = monitor
        self._given_fields = predictor.fields
        self._version: Hashable = None
        self._shards: list[int] = []
        self._loads = self._failures = 0
        self._loaded_at: float | None = None
        self._problem: str | None = None
        self._note(None)

    def start(self) -> None:
        """Raises if the source cannot be read at all. One that is still empty is waited for."""
        self._version = self._source.version()
        if self._version is None:
            self._monitor.warnings.post("empty", f"waiting for a first checkpoint in {self._source.name}")
            return
        try:
            self._show(self._source.load())
        except SnapshotError as error:
            if (older := self._source.load_older()) is None:
                raise
            self._show(older)
            self._note(str(error))

    def refresh(self) -> None:
        outage = None
        try:
            version = self._source.version()
            if version != self._version:
                self._version = version
                if version is not None:
                    self._show(self._source.load())
                elif self._loads:
                    raise ConsumerError("its checkpoints are gone")
                else:
                    self._note(None)
        except (OSError, SnapshotError, ConsumerError) as error:
            outage = str(error) if isinstance(error, Interruption) else None
            if not isinstance(error, SnapshotError):
                self._version = _UNKNOWN  # it may pass by itself, so look again
            self._note(error.strerror if isinstance(error, OSError) and error.strerror else str(error))
        self._monitor.note_broker(None, outage)

    def _show(self, loaded: Loaded) -> None:
        predictor, monitor, shards = self._predictor, self._monitor, loaded.shards
        predictor.decider.options.require_familiarity(loaded.model, will_learn=bool(shards))
        self._embedding.give_embed(loaded.model, loaded.model)
        for number in self._shards:
            monitor.drop(number)
        self._shards = list(shards)
        for number, shard in shards.items():
            monitor.restore(number, shard.sections, shard.renames)
        has_rule = not shards or predictor.decider.restore(shards.values())
        if not has_rule and not self._loads:
            raise UsageError(f"{_OTHER_RULE}, so it has saved no threshold: give the daemon's decision options")
        predictor.fields, predictor.served.model = self._given_fields.defaulting_to(loaded.model), loaded.model
        positive = None if tenant_path(loaded.model) else predictor.decider.positive  # any tenant may yet use it
        problems = {
            "rule": not has_rule and f"{_OTHER_RULE} any more, so nothing is acted on",
            "positive": positive and missing_positive(positive, set(map(label_text, loaded.model.classes_))),
            "empty": None,
        }
        for key, text in problems.items():
            if text:
                monitor.warnings.post(key, text)
            else:
                monitor.warnings.clear(key)
        if not self._loads or self._problem:
            log.info("serving the model in %s", self._source.name)
        self._loads, self._loaded_at = self._loads + 1, time.time()
        self._note(None)
        monitor.note_restored()
        monitor.health.note_ready(True)

    def _note(self, problem: str | None) -> None:
        self._failures += problem is not None and (problem != self._problem or self._version is not _UNKNOWN)
        self._problem = problem
        if problem is None:
            self._monitor.warnings.clear("stale")
        else:
            meanwhile = ", so the last good model goes on serving" if self._loads else ""
            self._monitor.warnings.post("stale", f"cannot read {self._source.name}{meanwhile}: {problem}")
        figures = {"loads": self._loads, "failures": self._failures, "loaded_at": self._loaded_at}
        self._monitor.note_replica(figures | {"is_stale": problem is not None})
