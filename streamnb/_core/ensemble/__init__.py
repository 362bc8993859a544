"""Terms that are weighted by their log loss."""
