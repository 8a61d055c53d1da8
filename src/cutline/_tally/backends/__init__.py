"""Where rows and their ranking are kept: in memory, in a temporary file, or on Spark."""
