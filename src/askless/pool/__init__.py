"""A table as one job sees it: its rows' identity, and which columns serve what."""
