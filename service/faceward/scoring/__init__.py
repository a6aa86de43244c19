"""Filter outputs, and the thresholds that keep strangers out."""
