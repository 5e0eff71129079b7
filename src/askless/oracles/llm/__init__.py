"""A language model behind a chat-completions server."""
