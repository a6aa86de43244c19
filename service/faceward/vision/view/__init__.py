"""A door's view: the background of its camera, which a screen or a print would hide."""
