"""Checks that keep a turn honest and make it end."""
