"""Pickles of version 0.1.0 name this module."""

from ._models.networks import BAN, GBN, TAN

__all__ = ["BAN", "GBN", "TAN"]
