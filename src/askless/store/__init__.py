"""The job file, and the state that replaying it gives."""
