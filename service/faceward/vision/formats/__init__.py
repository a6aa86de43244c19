"""What each file format needs, beyond Pillow, to be read in bounded time and memory."""
