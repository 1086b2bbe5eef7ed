"""Keeping a model loaded in a background process, for --keep_alive."""
