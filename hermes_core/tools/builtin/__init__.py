"""The workings of the shipped tools."""
