"""What the commands share: their flags, and how a turn is shown."""
