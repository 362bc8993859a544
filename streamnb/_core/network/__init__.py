"""Naive Bayes with arcs between fields."""
