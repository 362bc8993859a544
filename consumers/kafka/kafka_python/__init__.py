"""The port on kafka-python."""

from .client import Client

__all__ = ["Client"]
