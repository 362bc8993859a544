"""Feeding a model from Kafka."""

from typing import TYPE_CHECKING, Any

from .errors import ConsumerError, DecoderUnavailable
from .records import SKIP

if TYPE_CHECKING:
    from .daemon.consumer import Consumer

__all__ = ["SKIP", "Consumer", "ConsumerError", "DecoderUnavailable"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts quickly.
    if name == "Consumer":
        from .daemon.consumer import Consumer

        return Consumer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
