"""Who may enter at which door, and when."""
