"""Scores, health and warnings. It observes, and steers nothing."""
