"""Putting tasks to a model, and saving each run."""
