"""Enrolled people: reading, changing, syncing, exporting and erasing them."""
