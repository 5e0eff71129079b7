"""Estimates of error and of cost. Nothing here proves anything."""
