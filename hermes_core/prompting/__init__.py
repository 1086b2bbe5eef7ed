"""How a conversation is spelled for a model: its format, its profile and its examples."""
