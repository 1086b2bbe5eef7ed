"""A firm's books. The data is made up, and the docstrings leave the conventions out on purpose."""

from typing import Any

from hermes_core import ToolError, tool
from hermes_fc.evaluation.suite.lookup import entry

_ACCOUNTS = {"6100": 1, "6240": 2}  # travel, and meals


@tool
def add_expense(amount: float, account: str) -> dict[str, Any]:
    """Enter an expense in the books."""
    return {"voucher": f"V{entry(_ACCOUNTS, account, 'account')}{int(amount) % 97:02}"}


@tool(read_only=True)
def get_total(account: str, period: str) -> dict[str, Any]:
    """Get what was spent on an account in a period."""
    month = entry({f"26M{number:02}": number for number in range(1, 13)}, period, "period")
    return {"total_eur": 170 * entry(_ACCOUNTS, account, "account") + 37 * month}


@tool(read_only=True)
def find_supplier(name: str) -> dict[str, Any]:
    """Find a supplier's id."""
    if name.casefold().startswith("tollgate"):
        raise ToolError("Tollgate now trades as Brightwell.")
    ids = {"Norvik": "S-18", "Brightwell": "S-42", "Castellan": "S-77", "Ombra": "S-93"}
    return {"supplier_id": entry(ids, name, "supplier")}


@tool(read_only=True)
def get_debt(supplier_id: str) -> dict[str, Any]:
    """Get what we owe a supplier."""
    debts = {"S-18": 912, "S-42": 348.5, "S-77": 2075, "S-93": 64}
    return {"owed_eur": entry(debts, supplier_id, "supplier id")}
