"""What the model is told after a mistake, and what the user is warned of. Only this guesses."""
