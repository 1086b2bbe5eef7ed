"""JSON mode: its schema, the check of its values against their text, and files of rows."""
