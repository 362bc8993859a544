"""Models as bytes, and bytes as files."""
