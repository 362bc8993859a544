"""From a record's bytes to an event, and from a prediction to bytes."""
