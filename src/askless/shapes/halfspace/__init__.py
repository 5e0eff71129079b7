"""Exact inference when the label is the sign of w·x + b, from labels and comparisons."""

from askless.shapes.halfspace.shape import Halfspace

__all__ = ["Halfspace"]
