"""Face spaces: from a crop to a vector, and back where the space has a decoder."""
