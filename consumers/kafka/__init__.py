"""Kafka behind a small port. Only one package imports each client."""
