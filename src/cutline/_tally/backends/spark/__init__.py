"""Rows and rankings that stay on Spark's executors."""
