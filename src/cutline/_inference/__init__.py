"""Counts become intervals, paired tests and guarantees."""
