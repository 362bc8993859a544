"""Events and labels that wait for each other, on disk."""
