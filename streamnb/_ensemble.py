"""Pickles of version 0.1.0 name this module."""

from ._models.ensemble import BayesEnsemble

__all__ = ["BayesEnsemble"]
