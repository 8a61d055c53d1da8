"""Counts become values. Each metric is defined once."""
