"""The loop around the pipeline: connections, ownership and checkpoints."""
