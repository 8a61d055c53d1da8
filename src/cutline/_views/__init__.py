"""Plain documents become text, plots and the report."""
