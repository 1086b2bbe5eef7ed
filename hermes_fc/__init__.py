"""The hermes-fc command, and `evaluate` and `tune` for programs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hermes_fc.api import ToolFactory, evaluate, tune

__all__ = ["ToolFactory", "evaluate", "tune"]


def __getattr__(name: str) -> object:
    """Import these late, since each task's process imports this package and needs none of them."""
    if name not in __all__:
        raise AttributeError(f"module 'hermes_fc' has no attribute {name!r}")
    return getattr(import_module("hermes_fc.api"), name)
