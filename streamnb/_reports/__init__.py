"""What a model has learnt, for summaries, pages and reasons."""
