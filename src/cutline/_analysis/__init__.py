"""Data under a policy, measured: the typed model that findings, views and results all read."""
