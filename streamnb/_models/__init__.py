"""The public models: river's interface around a core."""
