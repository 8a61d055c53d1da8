"""The progress bar still imports this."""

from cutline._words import safe

__all__ = ["safe"]
