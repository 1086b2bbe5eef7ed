"""What the runner is built from. A tool file needs only `tool` and `ToolError`."""

from hermes_core.errors import ToolError
from hermes_core.tools.sources import tool

__all__ = ["ToolError", "tool"]
