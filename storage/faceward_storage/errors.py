"""What can go wrong in storage. No message holds stored data or a password."""


class StorageError(Exception):
    pass


class UnreachableError(StorageError):
    """The database did not answer. A write may or may not have been committed."""


class LockedError(UnreachableError):
    """Another write held the database for too long, and nothing was written."""


class DiskFullError(StorageError):
    """The write was rolled back for lack of space."""


class ConstraintError(StorageError):
    """The write was rolled back, because a row does not fit the schema."""


class DamagedError(StorageError):
    """A sealed value fails its check: it was altered, or belongs to another owner."""


class RefusedError(StorageError):
    """The database, key or file is not one to work on, and was left as it is."""
