"""The SQLite record of what was said and what ran."""
