"""Batch enrollment on the client's side: a folder or a manifest in, a report out."""
