"""What decides whether a write runs: consent, and where its values came from."""
