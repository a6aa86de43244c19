"""Timings. Each takes an idle machine."""
