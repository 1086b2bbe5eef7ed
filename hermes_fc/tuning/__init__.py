"""`hermes-fc tune`: learning opening calls and examples, and finding how best to show them."""
