"""Faceward tells a door who is standing at it, or that it does not know them."""
