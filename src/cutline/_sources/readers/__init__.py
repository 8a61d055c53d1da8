"""Files and lazy tables, read a chunk at a time. Each format has a reader of its own."""
