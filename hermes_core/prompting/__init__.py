"""How a conversation is spelled for a model: its format, its grammar and its profile."""
