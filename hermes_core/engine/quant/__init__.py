"""Quantised layers: int8 and int4 for CPUs, and NF4 for cards."""
