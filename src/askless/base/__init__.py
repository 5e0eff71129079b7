"""Small tools that know nothing of labelling."""
