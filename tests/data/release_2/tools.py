from hermes_core import ToolError, tool


@tool
def price(code: str) -> int:
    """Get an item's price."""
    if code == "K-13":
        raise ToolError("Unknown code: K-13.")
    return int(code[2:]) * 7
