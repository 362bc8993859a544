"""Naive Bayes over the columns."""
