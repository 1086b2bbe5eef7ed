"""A file for --tools. Try it with the query: What is the balance of customer Ana?"""

from hermes_core import ToolError, tool

CUSTOMERS = {"ana": 5021, "bo": 7388, "chidi": 6104}
BALANCES = {5021: 310.5, 7388: 42.0, 6104: 1280.75}


@tool(read_only=True)
def find_customer_id(name: str) -> dict[str, int]:
    """Find a customer's id from their name.

    Args:
        name: The customer's first name.
    """
    if name.lower() not in CUSTOMERS:
        raise ToolError(f"There is no customer {name}.")
    return {"customer_id": CUSTOMERS[name.lower()]}


@tool(read_only=True)
def get_balance(customer_id: int) -> dict[str, float]:
    """Get the balance of a customer's account.

    Args:
        customer_id: The customer's id.
    """
    if customer_id not in BALANCES:
        raise ToolError(f"There is no customer with the id {customer_id}.")
    return {"balance_eur": BALANCES[customer_id]}


@tool(read_only=True)
def list_customers() -> list[dict[str, str]]:
    """List the names of all customers."""
    return [{"name": name.title()} for name in CUSTOMERS]
