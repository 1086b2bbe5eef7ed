"""Whether a text states a value. The guard, JSON mode and the scorer all read text by this."""
