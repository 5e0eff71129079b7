"""The goal of finding the best of several models."""
