"""Spaces whose vectors come from a pretrained network."""
