"""From bytes to a picture, its faces, an aligned crop and measures of its quality."""
