"""What is stored for each caller: keys, sessions, a door's state, and replies."""
