"""Chunks become checked batches in three stages: summarise each, plan once for all, encode each."""
