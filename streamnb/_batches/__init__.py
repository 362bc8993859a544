"""Frames, arrays and sparse matrices, in and out."""
