"""Flags become one library call, a view and an exit status."""
