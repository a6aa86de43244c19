"""Spaces whose basis is fitted on a collection's own photos."""
