"""The event models: one field's statistics in every class."""
