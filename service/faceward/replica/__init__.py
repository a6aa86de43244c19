"""The in-memory copy of the database, and how it is kept current."""
