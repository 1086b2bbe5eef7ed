"""Quantised layers for CPUs."""
