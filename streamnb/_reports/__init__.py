"""What a model has learnt, and why it answered as it did."""
