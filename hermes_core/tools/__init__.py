"""Tools: their schemas, where they come from, and their dispatch."""
