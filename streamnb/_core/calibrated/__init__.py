"""Counts that merge exactly and give several terms for each field."""
