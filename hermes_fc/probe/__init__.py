"""`hermes-fc probe`: a preset of the evaluator."""
