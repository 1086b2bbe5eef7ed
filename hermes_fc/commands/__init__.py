"""The subcommands of hermes-fc. Each has `add_flags` and `run`."""
