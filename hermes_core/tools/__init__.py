"""Tools: their schemas, their dispatch, and the workings of the shipped ones."""
