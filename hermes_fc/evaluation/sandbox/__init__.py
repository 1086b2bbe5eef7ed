"""Keeping tasks apart: each gets its own process for its tools, and its own copy of the data."""
