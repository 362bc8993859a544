"""The host that runs the engine on files, as the daemon would have run it."""
