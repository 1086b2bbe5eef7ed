"""What the runner checks in a model's calls and answers, and what it says after a mistake."""
