"""Measuring the service on a folder of photos, without a server."""
