"""What `export --save` would write."""

from streamnb.consumers.state.backup import summed
from streamnb.consumers.state.state_topic import read_shards


def whole_model(client, state_topic):
    shards = read_shards(client, state_topic)
    return summed(shards).model if shards else None
