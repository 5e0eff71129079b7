"""The rows: reading them, recognising them, and turning them into features."""
