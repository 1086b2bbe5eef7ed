# With no text of ours, a model gets only what its own template writes.
Role:
