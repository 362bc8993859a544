"""The port on confluent-kafka."""

from .client import Client

__all__ = ["Client"]
