"""Finds the labels in a table that are likeliest to be wrong, without any question."""
