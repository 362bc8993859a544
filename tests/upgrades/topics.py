"""A deployment's topics on a real broker. Its checkpoints name them, so the names are fixed."""

import contextlib

INPUTS = ["events", "labels"]


@contextlib.contextmanager
def topics_of(job, partitions):
    job.create(*INPUTS, partitions=partitions, config={"retention.ms": "-1"})
    try:
        yield
    finally:
        remove_topics(job)


def remove_topics(job):
    """A group's offsets go with them."""
    for topic in {*INPUTS, "state"} & job.admin.list_topics(timeout=10).topics.keys():
        job.delete(topic)


def send(job, records):
    for topic in INPUTS:
        own = [record[1:] for record in records if record[0] == topic]
        job.send([(value, {"partition": p, "key": k, "timestamp": at * 1000}) for p, k, value, at in own], topic)
