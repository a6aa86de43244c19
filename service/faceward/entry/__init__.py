"""Who may do what: a key's permissions, and the one rule on who may enter."""
