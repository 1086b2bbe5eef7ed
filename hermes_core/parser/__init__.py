"""Reading what a model wrote."""

from hermes_core.parser.completion import Completion, parse_completion

__all__ = ["Completion", "parse_completion"]
