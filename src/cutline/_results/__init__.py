"""What users hold: evaluations, comparisons, choices and verdicts."""
