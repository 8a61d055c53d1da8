"""Batches become counts that merge by addition. NumPy only."""
