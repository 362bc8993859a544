"""Predicting, joining labels and teaching. Nothing here knows of Kafka."""
