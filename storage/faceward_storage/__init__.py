"""SQL tables, migrations and encryption. Knows nothing of the service above it."""
