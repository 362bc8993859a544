"""The loop around the engine: connections, ownership and checkpoints."""
