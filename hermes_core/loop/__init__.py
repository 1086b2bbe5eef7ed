"""One turn of a conversation: asking the model, and the guards on what it says."""
