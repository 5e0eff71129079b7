"""Exact inference from a known shape of the positive class. Pure numerics."""
