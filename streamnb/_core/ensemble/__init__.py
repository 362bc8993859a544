"""The members that only the ensemble has."""
