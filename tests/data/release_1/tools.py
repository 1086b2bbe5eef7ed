from hermes_core import tool


@tool
def add(a: int, b: int) -> int:
    """Add."""
    return a + b
