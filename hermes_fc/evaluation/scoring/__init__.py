"""Whether a run was right, and what harm it did."""
