"""Speed, memory and accuracy beside peers, through the public API. Run with `make bench`."""
