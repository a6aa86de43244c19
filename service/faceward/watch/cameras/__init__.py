"""Reads live cameras, and knows how old each of their frames may be."""
