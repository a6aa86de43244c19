"""Carries the API over HTTP, and serves the console."""
