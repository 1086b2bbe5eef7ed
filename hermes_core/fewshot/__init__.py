"""Few-shot examples: their form, their files, and choosing among them."""
