"""Serving a model that another process writes."""
