"""The master key, and the encryption of stored values."""
