"""Simulations of how often intervals cover and guarantees miss. All data here is synthetic."""

import os

# The cells run in a process each, so more threads would only get in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
