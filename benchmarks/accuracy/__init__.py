"""Misses and strangers admitted."""
