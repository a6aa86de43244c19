"""The people of one collection in memory: exact search, calibration and the decision."""
