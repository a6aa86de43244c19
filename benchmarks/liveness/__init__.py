"""Attacks that pass, and live people who are refused."""
