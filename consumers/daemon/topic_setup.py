"""What the topics must be like. A setting that the cluster does not show or take gets only a warning."""

from ..clock import Clock
from ..errors import ConsumerError, UsageError
from ..kafka import ports
from ..kafka.ports import Topics
from ..monitoring.warnings import Warnings
from .options import Options

# Short segments let compaction start soon. The size limit leaves room for a whole chunk.
_HELPFUL_SETTINGS = {"segment.ms": "600000", "max.message.bytes": "1048588"}
_WAITS_TO_KEEP = 2.1  # a label is kept for two waits, and a rebuilding begins a little before that
_SAFE_REPLICAS = 3
_SAFE_IN_SYNC = 2


def settings_of(client: ports.Client, name: str, warnings: Warnings, otherwise: str) -> dict[str, str]:
    """`otherwise` says what follows if they cannot be read."""
    if settings := client.topic_settings(name):
        warnings.clear(("settings", name))
    else:
        text = f"the settings of the topic {name} cannot be read (that needs DescribeConfigs), so {otherwise}"
        warnings.post(("settings", name), text)
    return settings


def check_inputs(client: ports.Client, options: Options, warnings: Warnings) -> None:
    """Late labels and a table's changes need every record, and workers need them for a while after reading."""
    if not (options.label_topic or options.envelope == "debezium"):
        return
    flag = "--label-topic" if options.label_topic else "--envelope debezium"
    needed_ms = round(_WAITS_TO_KEEP * options.seconds("label_wait") * 1000) if options.state_topic else 0
    for name in options.inputs:
        settings = settings_of(client, name, warnings, f"make sure that it keeps the records that {flag} needs")
        if "compact" in settings.get("cleanup.policy", ""):
            raise UsageError(
                f"{flag} needs every record of a key, so {name} must not be compacted: set cleanup.policy=delete"
            )
        if 0 <= (kept_ms := int(settings.get("retention.ms", -1))) < needed_ms:
            raise UsageError(
                f"{name} has retention.ms={kept_ms}, but workers read the waiting records again after a restart: "
                f"for this --label-wait set retention.ms to {needed_ms} or more, or use --state-dir"
            )


class EqualSizes:
    """Workers need as many partitions for labels as for events. Topics are grown one by one, so that may lapse."""

    def __init__(self, clock: Clock, warnings: Warnings, patience: float) -> None:
        self._clock = clock
        self._warnings = warnings
        self._patience = patience
        self._since: float | None = None

    def require(self, topics: Topics) -> None:
        if problem := self._problem(topics):
            raise UsageError(problem)

    def watch(self, topics: Topics) -> None:
        if not (problem := self._problem(topics)):
            self._since = None
            self._warnings.clear("sizes")
        elif self._since is None:
            self._since = self._clock.monotonic()
            self._warnings.post("sizes", f"{problem}; some partitions wait until they are equal")
        elif self._clock.monotonic() - self._since > self._patience:
            raise ConsumerError(f"{problem}, and still after {self._patience:g}s (--stall-timeout)")

    def _problem(self, topics: Topics) -> str | None:
        if len({topic.size for topic in topics.values()}) == 1:
            return None
        sizes = " and ".join(f"{name} has {topic.size}" for name, topic in topics.items())
        return f"workers need as many partitions in the label topic as in the input topic, but {sizes}"


def prepare_state_topic(client: ports.Client, name: str, warnings: Warnings) -> None:
    replicas = min(client.broker_count(), _SAFE_REPLICAS)
    if client.topic(name) is None:
        _create(client, name, replicas, warnings)
    topic = ports.require_topic(client, name)
    settings = settings_of(
        client, name, warnings, "make sure of cleanup.policy=compact, or retention removes the model"
    )
    if (policy := settings.get("cleanup.policy", "compact")) != "compact":
        raise UsageError(
            f"the state topic {name} needs cleanup.policy=compact alone, but it has cleanup.policy={policy}"
        )
    in_sync = int(settings.get("min.insync.replicas", _SAFE_IN_SYNC))
    if topic.replicas < replicas or (replicas == _SAFE_REPLICAS and in_sync < _SAFE_IN_SYNC):
        found = f"replication factor {topic.replicas}" if topic.replicas < replicas else "min.insync.replicas=1"
        warnings.post(
            ("replicas", name),
            f"the state topic {name} has {found}, so losing a broker can lose checkpoints; it is safe with "
            f"{_SAFE_REPLICAS} replicas and min.insync.replicas={_SAFE_IN_SYNC}",
        )


def _create(client: ports.Client, name: str, replicas: int, warnings: Warnings) -> None:
    """Managed services refuse some settings, and only their error's text says which. So fewer are tried in turn."""
    optional = _HELPFUL_SETTINGS | (
        {"min.insync.replicas": str(_SAFE_IN_SYNC)} if replicas == _SAFE_REPLICAS else {}
    )
    attempts = [(list(optional)[first:], replicas) for first in range(len(optional) + 1)] + [([], -1)]
    refusals = []
    for kept, count in attempts:
        try:
            client.create_topic(name, {"cleanup.policy": "compact"} | {key: optional[key] for key in kept}, count)
        except ports.Refused as refusal:
            refusals.append(refusal)
            continue
        if refusals:
            dropped = [key for key in optional if key not in kept] + ["replication factor"] * (count != replicas)
            text = f"the state topic {name} was created with the cluster's own {', '.join(dropped)} ({refusals[0]})"
            warnings.post(("created", name), text)
        return
    raise refusals[-1]
