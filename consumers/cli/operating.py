"""Commands on saved state."""

import contextlib

from ..errors import UsageError
from ..kafka import ports
from ..kafka.options import ClientOptions
from ..options import check_topic_name
from ..state.options import StoreOptions
from ..state.state_dir import StateDir
from ..state.state_topic import whole_model
from . import display
from . import parameters as p
from .models import check_destination


def export(save: p.Save, store: StoreOptions, kafka: ClientOptions, config: p.Config = None) -> None:
    state_dir, state_topic, bootstrap_servers = store.state_dir, store.state_topic, kafka.bootstrap_servers
    check_destination(save)
    if state_dir and not state_topic:
        shard = StateDir(state_dir).load()
        model = shard.model if shard else None
    elif state_topic and bootstrap_servers and not state_dir:
        check_topic_name(state_topic)
        with contextlib.closing(
            ports.connect(kafka.client, bootstrap_servers, kafka.client_settings or {})
        ) as connection:
            model = whole_model(connection, state_topic)
    else:
        raise UsageError("give either --state-dir, or --bootstrap-servers and --state-topic")
    if model is None:
        raise UsageError(f"there is no checkpoint in {state_dir or state_topic}")
    model.save(save)
    display.say_saved(model, save)
