"""Kafka behind a small port. Only one module imports each client."""
