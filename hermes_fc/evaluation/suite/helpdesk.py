"""An IT desk. The data is made up, and the docstrings leave the conventions out on purpose."""

from typing import Any

from hermes_core import ToolError, tool
from hermes_fc.evaluation.suite.lookup import entry

_USERS = {
    "voss.m": ("Finance", "LT-204"),
    "okafor.d": ("Legal", "LT-517"),
    "ferrari.l": ("Sales", "LT-836"),
    "nguyen.t": ("Design", "LT-649"),
    "berg.s": ("Research", "LT-372"),
}


@tool(read_only=True)
def get_user(login: str) -> dict[str, Any]:
    """Get a user's department and laptop."""
    if login.casefold() == "holm.s":
        raise ToolError("That account was renamed to berg.s.")
    department, laptop = entry(_USERS, login, "login")
    return {"department": department, "laptop": laptop}


@tool(read_only=True)
def get_warranty(asset: str) -> dict[str, Any]:
    """Get the months of warranty that a device has left."""
    months = {"LT-204": 19, "LT-517": 7, "LT-836": 31, "LT-649": 26, "LT-372": 14}
    return {"months_left": entry(months, asset, "asset")}


@tool
def open_ticket(queue: str, priority: int) -> dict[str, Any]:
    """Open a ticket for a fault."""
    return {"ticket": entry({"Q-HW": 7100, "Q-NET": 8200}, queue, "queue") + priority}


@tool
def log_contact(login: str) -> dict[str, Any]:
    """Note that a user has been in touch."""
    entry(_USERS, login, "login")
    return {"logged": True}


@tool
def reset_password(login: str) -> dict[str, Any]:
    """Give a user a temporary password."""
    return {"password": f"plum{entry(_USERS, login, 'login')[1][-3:]}"}
