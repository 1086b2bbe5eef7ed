"""`hermes-fc tune`: making examples from tasks, and finding how best to show them."""
