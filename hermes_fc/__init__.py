"""The hermes-fc command, and `evaluate` and `tune` for programs."""

from hermes_fc.api import evaluate, tune
from hermes_fc.evaluation.toolbox import ToolFactory

__all__ = ["ToolFactory", "evaluate", "tune"]
