"""Collections, their models, and the people enrolled in them."""
