"""From a text to its vector, by a sentence model. Its libraries are an extra, and are imported on first use."""
