"""The monitor's figures for Prometheus. No label holds users' text, so the number of series is fixed."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..errors import CAUSES
from ..monitoring.monitor import Monitor

_GAUGES = {
    "lag": "Records not yet read",
    "events_per_second": "Events a second, over the last five seconds",
    "checkpoint_age_seconds": "Time since the saved state was last current",
    "checkpoint_bytes": "Size of the last checkpoint",
    "waiting_events": "Events waiting for a label",
    "waiting_labels": "Labels waiting for an event",
    "healthy": "1 unless the daemon is stalled",
    "ready": "1 while the model is restored and the broker answers",
    "quality_has_fallen": "1 while recent log loss or a class's recall is far worse than usual",
}
_COUNTERS = {
    "events": "Events read",
    "learned": "Events learnt",
    "skipped": "Records passed over by a decoder or envelope",
    "skipped_labels": "Labels within --skip",
    "http_predictions": "Events answered by /predict",
}
# Unknown, not zero, until the state is loaded.
_OF_THE_STATE = (
    *("model_classes", "model_fields", "model_tokens", "waiting_events", "waiting_labels"),
    *("model_entities", "model_evicted_entities", "model_tenants", "checkpoint_bytes", "quality_has_fallen"),
)
_RECENT = ("accuracy", "log_loss", "majority_baseline", "repeat_baseline", "macro_f1", "calibration_error")
_RECENT_WITH_POSITIVE = ("auc", "average_precision")
_RECENT_SPAN = "Over the last 1,000 labelled events"


class _Collector(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        status = self._monitor.status()
        for name, text in _COUNTERS.items():
            yield CounterMetricFamily(f"streamnb_{name}", text, status[name])
        rejects = dict.fromkeys(CAUSES, 0) | status["rejected_by_cause"]
        for name, text, label, counts in [
            ("rejected", "Records rejected", "cause", rejects),
            ("late_labels", "What became of late labels and their events", "outcome", status["late_labels"]),
        ]:
            family = CounterMetricFamily(f"streamnb_{name}", text, labels=[label])
            for key, count in counts.items():
                family.add_metric([key], count)
            yield family
        gauges = [(name, text, status[name]) for name, text in _GAUGES.items()]
        gauges += _quality(status)
        gauges.append(("broker_unreachable", "1 during an outage", status["outage"] is not None))
        if replica := status["replica"]:
            yield CounterMetricFamily("streamnb_model_reloads", "Models loaded", replica["loads"])
            yield CounterMetricFamily("streamnb_model_reload_failures", "Failed loads", replica["failures"])
            gauges.append(("model_stale", "1 while the latest model cannot be read", replica["is_stale"]))
        sizes = {name: size for name, size in status["model"].items() if type(size) is int}
        gauges += [(f"model_{name}", "Model size", size) for name, size in sizes.items()]
        gauges.append(("warnings", "Warnings about the data", len(status["warnings"])))
        for name, text, value in gauges:
            if status["starting"] and name in _OF_THE_STATE:
                value = None
            yield GaugeMetricFamily(f"streamnb_{name}", text, float("nan") if value is None else value)


def _quality(status: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    recent = status["recent"]
    for name in (*_RECENT, *_RECENT_WITH_POSITIVE):
        if name in recent:
            yield f"recent_{name}", _RECENT_SPAN, recent[name]
    for name, value in recent.get("acted", {}).items():
        yield f"recent_acted_{name}", _RECENT_SPAN, value
    if "unfamiliar_share" in recent:
        yield "recent_unfamiliar_share", "Of the last 1,000 events", recent["unfamiliar_share"]
    of_focus = recent["classes"].get(recent["focus"]["class"], {}) if recent["focus"] else {}
    yield "recent_focus_recall", "Over the last 100 events of the positive or rare class", of_focus.get("recall")
    yield "recent_focus_precision", "Over the last 100 predictions of that class", of_focus.get("precision")
    if status["rule"]:
        yield "threshold", "The score from which the rule acts", status["rule"]["threshold"]


def registry_for(monitor: Monitor) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Collector(monitor))
    ProcessCollector(registry=registry)
    return registry
