"""All that the runner says to a model unasked."""
