"""Users' text: what is accepted, what it means, and how it stays text."""
