"""Finding model files, and running them."""
