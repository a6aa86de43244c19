"""Applying to a backup what an audit file says happened after it."""
