"""The one loop of asking and telling, for any goal."""
