"""Benchmarks on synthetic data. Each is a ratio to a peer in one run, with the results checked equal."""
