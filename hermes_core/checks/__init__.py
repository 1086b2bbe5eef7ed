"""Checks of what a model wrote against what really happened."""
