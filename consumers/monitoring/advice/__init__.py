"""Warnings about what spoils a model without causing any error."""

from .advisor import Advisor as Advisor
