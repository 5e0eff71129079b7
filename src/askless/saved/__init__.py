"""A job's model without its pool: it labels new rows, and is kept in one file."""
