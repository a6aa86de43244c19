"""The mathematics of the two papers, on NumPy and SciPy alone."""
