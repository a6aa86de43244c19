"""The decisions that can open a door."""
