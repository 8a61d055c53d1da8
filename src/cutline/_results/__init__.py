"""What users hold: thin facades over an analysis and its views."""
