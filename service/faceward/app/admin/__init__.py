"""Managing people, collections, keys and the database."""
