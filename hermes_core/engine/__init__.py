"""The local model. Nothing outside this package imports torch."""
