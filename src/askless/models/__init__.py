"""Numerics that know nothing of jobs: kernels, graphs, table models and Hedge."""
