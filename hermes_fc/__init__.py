"""The hermes-fc command, and `evaluate` and `tune` for programs."""

from hermes_fc.api import evaluate, tune

__all__ = ["evaluate", "tune"]
