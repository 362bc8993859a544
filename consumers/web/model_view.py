"""What the page shows of the model itself."""

import threading
import time
from collections.abc import Callable
from typing import Any

from streamnb._hosting import ServedModel, embedded_paths, example_event, portrait, summarise

from ..steps import entity_paths

_FIELDS_SHOWN = 12
_ANSWERS_KEPT = 100
_REST_FOR_WORK = 50


class ModelView:
    """Describing a model holds up learning, so descriptions are reused: the larger the model, the longer."""

    def __init__(self, served: ServedModel) -> None:
        self._served = served
        self._kept: dict[str | None, tuple[float, dict[str, Any]]] = {}
        self._lock = threading.Lock()
        self._forgotten = 0

    def note_forgotten(self, tenants: int) -> None:
        """How many have been so far. A description from before may have their words."""
        with self._lock:
            if tenants != self._forgotten:
                self._kept, self._forgotten = {}, tenants

    def overview(self) -> dict[str, Any]:
        return self._reused(None, self._overview)

    def portrait(self, name: str) -> dict[str, Any]:
        return self._reused(name, lambda: portrait(self._served.model, name))

    def _overview(self) -> dict[str, Any]:
        summary = summarise(self._served.model, with_memory=False)
        fields = summary["fields"][:_FIELDS_SHOWN]
        added = tuple(f"{path}." for path in entity_paths(self._served.model))
        added += tuple(f"{path}:" for path in embedded_paths(self._served.model))
        sent = [field["name"] for field in summary["fields"] if not field["name"].startswith(added)]
        example = example_event(self._served.model, sent[:_FIELDS_SHOWN])
        example |= dict.fromkeys(entity_paths(self._served.model), "")
        return {"telling_fields": fields, "class_weights": summary["classes"], "example": example}

    def _reused(self, key: str | None, describe: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        with self._lock:
            started = time.monotonic()
            if key not in self._kept or self._kept[key][0] < started:
                if len(self._kept) >= _ANSWERS_KEPT:
                    self._kept.clear()
                work = time.thread_time()
                description = describe()
                self._kept[key] = time.monotonic() + _REST_FOR_WORK * (time.thread_time() - work), description
            return self._kept[key][1]
