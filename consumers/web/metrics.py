"""The monitor's figures for Prometheus. No label holds users' text, so the number of series is fixed."""

from collections.abc import Iterator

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
}
_RECENT = ("accuracy", "log_loss", "majority_baseline", "repeat_baseline")


class _Collector(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        status = self._monitor.status()
        yield CounterMetricFamily("streamnb_events", "Events read", status["events"])
        yield CounterMetricFamily("streamnb_learned", "Events learnt", status["learned"])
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
        gauges += [
            (f"recent_{name}", "Over the last 1,000 labelled events", status["recent"][name]) for name in _RECENT
        ]
        gauges += [
            (f"model_{name}", "Model size", status["model"][name]) for name in ("classes", "fields", "tokens")
        ]
        gauges.append(("warnings", "Warnings about the data", len(status["warnings"])))
        for name, text, value in gauges:
            yield GaugeMetricFamily(f"streamnb_{name}", text, float("nan") if value is None else value)


def registry_for(monitor: Monitor) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Collector(monitor))
    ProcessCollector(registry=registry)
    return registry
