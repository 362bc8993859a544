"""Shards, and the two stores that keep them."""
