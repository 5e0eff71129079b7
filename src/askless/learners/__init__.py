"""What to ask next, and what to believe meanwhile."""
