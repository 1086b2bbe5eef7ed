"""What runs the model: the local engine or a server."""
