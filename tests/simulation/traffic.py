"""Seeded records for the input topics, and what an offline pass learns from them."""

import json
from typing import Any, NamedTuple

START = 1_699_000_000
WAIT = 20
CLASSES = "pqr"
PROBES = [{"x": 0.3, "c": "a"}, {"x": -2.0, "c": "b"}]


class Sent(NamedTuple):
    seconds: int
    topic: str
    key: int
    value: Any  # an object, None for a tombstone, or bytes that are no JSON

    def append_to(self, cluster, shift=0):
        """With a `shift`, labels are not in the partitions of their events."""
        number = (self.key + shift * (self.topic == "labels")) % len(cluster.topics[self.topic].logs)
        value = json.dumps(self.value).encode() if isinstance(self.value, dict) else self.value
        cluster.append(self.topic, number, b"%d" % self.key, value, self.seconds)


def draw(rng, size, partitions, late):
    """In the order of time. Labels come early, late, too late, twice, changed or withdrawn.

    Keys repeat, so late labels need them as an id too, in the field `n`.
    """
    records, now = [], START
    for i in range(size):
        now += rng.choice([0, 1, 2, 5, 12])
        key = rng.randrange(i + 1) if rng.random() < 0.2 else i
        event = {"x": round(rng.gauss(0, 1), 3), "c": rng.choice("abc")} | ({"n": key} if late else {})
        if rng.random() < (0.1 if late else 0.9):
            event["label"] = rng.choice(CLASSES)
        records.append(Sent(now, "events", key, b"{broken" if rng.random() < 0.05 else event))
        for _ in range(rng.choice([0, 1, 1, 1, 2, 3]) if late else 0):
            delay = rng.choice([rng.randint(0, WAIT), rng.randint(-WAIT - 3, WAIT + 3), WAIT])
            label = None if rng.random() < 0.12 else {"label": rng.choice(CLASSES), "n": key}
            records.append(Sent(now + delay, "labels", key, label))
    # These end every wait, in every partition.
    records += [Sent(now + 5 * WAIT, "events", 600 + number, {}) for number in range(partitions)]
    return sorted(records, key=lambda record: record.seconds)


def samples(records, default=None, skipped=()):
    """(features, label, seconds) for each event that teaches: the rules of the manual, with no join."""
    labels = [record for record in records if record.topic == "labels"]
    for event in records:
        if event.topic != "events" or not isinstance(event.value, dict) or not event.value:
            continue
        said = [event] if "label" in event.value else []
        said += [label for label in labels if label.key == event.key and abs(label.seconds - event.seconds) <= WAIT]
        heard = [record.value for record in said if record.seconds not in skipped]
        label = heard[-1]["label"] if heard and heard[-1] else default if len(heard) == len(said) else None
        if label is not None:
            yield (
                {name: value for name, value in event.value.items() if name not in ("label", "n")},
                label,
                event.seconds,
            )
