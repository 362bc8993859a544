"""Where a shard comes from: the saved one under this run's settings, or a new one."""

from typing import Any

from streamnb._hosting import Model, with_settings_of

from .shard import Shard


def new_shard(model: Model, identity: dict[str, Any]) -> Shard:
    return Shard(with_settings_of(model, model), identity)


def adopted(saved: Shard, template: Model, identity: dict[str, Any]) -> Shard:
    saved.adopt(identity, template)
    return saved
