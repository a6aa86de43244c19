"""Adding people and photos."""
