"""Deterministic tools over made-up data, for tasks.yml."""

from collections.abc import Mapping
from typing import Any, Literal

from hermes_core import ToolError, tool


def _find(table: Mapping[Any, Any], key: object, kind: str) -> Any:
    for name, entry in table.items():
        if str(name).casefold() == str(key).strip().casefold():
            return entry
    raise ToolError(f"There is no {kind} {key}.")


@tool
def find_boat(name: str) -> dict[str, Any]:
    """Find a boat in the marina: its berth, its length and its owner.

    Args:
        name: The boat's name.
    """
    boats = {
        "Petrel": ("B-41", 9.4, "Odile Marchand"),
        "Halcyon": ("D-17", 12.8, "Ravi Menon"),
        "Skua": ("A-63", 7.6, "Greta Lund"),
    }
    berth, length, owner = _find(boats, name, "boat")
    return {"name": name, "berth": berth, "length_m": length, "owner": owner}


@tool
def read_meter(berth: str) -> dict[str, Any]:
    """Read how much electricity a berth has used this month.

    Args:
        berth: The berth's code.
    """
    return {"kwh": _find({"B-41": 86, "D-17": 214, "A-63": 39}, berth, "berth")}


@tool
def get_member(name: str) -> dict[str, Any]:
    """Get a club member's phone number and home port.

    Args:
        name: The member's full name.
    """
    members = {
        "Odile Marchand": ("555-0142", "Roscoff"),
        "Ravi Menon": ("555-0187", "Falmouth"),
        "Greta Lund": ("555-0119", "Skagen"),
    }
    phone, port = _find(members, name, "member")
    return {"phone": phone, "home_port": port}


@tool
def get_wind(port: str) -> dict[str, Any]:
    """Get the wind at a port now.

    Args:
        port: The port's name.
    """
    winds = {"Roscoff": (18, "west"), "Falmouth": (27, "south"), "Skagen": (11, "north")}
    knots, direction = _find(winds, port, "port")
    return {"knots": knots, "from": direction}


@tool
def get_invoice(number: int) -> dict[str, Any]:
    """Get an invoice's amount, and the boat that it is for.

    Args:
        number: The invoice's number.
    """
    amount, boat = _find({3307: (462.5, "Skua"), 9154: (1180, "Halcyon")}, number, "invoice")
    return {"amount_eur": amount, "boat": boat}


@tool
def order_delivery(berth: str, goods: Literal["diesel", "ice", "water"]) -> dict[str, Any]:
    """Have goods brought to a berth.

    Args:
        berth: The berth's code.
        goods: What to bring.
    """
    return {"berth": berth, "goods": goods, "ticket": f"T-{read_meter(berth)['kwh']}5"}
