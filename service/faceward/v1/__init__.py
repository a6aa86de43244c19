"""Stubs generated from protos/faceward/v1 by `make protos`."""
