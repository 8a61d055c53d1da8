"""Spark DataFrames, checked on the executors."""
