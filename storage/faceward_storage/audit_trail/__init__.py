"""What happened: changes, the doors' events, and the faces that events keep."""
