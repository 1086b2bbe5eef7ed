"""`hermes-fc eval`: run tasks over a grid of settings, score them and report."""
