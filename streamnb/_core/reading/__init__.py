"""From a user's dict to a checked sample."""
