"""Measuring a scorer."""
