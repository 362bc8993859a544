"""The HTTP side of the daemon: predictions, probes, metrics and the live page."""
