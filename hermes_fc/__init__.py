"""The `hermes-fc` command."""
