from hermes_core import ToolError, tool


@tool(read_only=True)
def price(code: str) -> int:
    """Get an item's price."""
    if code == "K-13":
        raise ToolError("Unknown code: K-13.")
    return int(code[2:]) * 7


@tool(read_only=True)
def offers(code: str) -> list[str]:
    """List an item's offers."""
    return [] if code == "K-1" else ["Three for the price of two."] * 150


@tool
def cancel_order(order_id: str) -> str:
    """Cancel an order."""
    return "cancelled"


@tool(read_only=True)
def list_codes() -> list[str]:
    """List the items."""
    return ["K-1", "K-2", "K-9"]
