"""A courier. The data is made up, and the docstrings leave the conventions out on purpose."""

from typing import Any

from hermes_core import ToolError, tool
from hermes_fc.evaluation.suite.lookup import entry


@tool(read_only=True)
def quote_parcel(weight: float, zone: str) -> dict[str, Any]:
    """Get the price of sending a parcel."""
    rate = entry({"EU1": 4, "WW2": 11}, zone, "zone")
    return {"price_gbp": round(3 + rate * weight / 1000, 2)}


@tool(read_only=True)
def track_parcel(code: str) -> dict[str, Any]:
    """Get a parcel's status and the depot that has it."""
    parcels = {
        "PX-4471": ("sorted", "Leeds"),
        "PX-2093": ("held", "Exeter"),
        "PX-8816": ("loaded", "Dundee"),
        "PX-5320": ("delayed", "Exeter"),
        "PX-7654": ("weighed", "Dundee"),
        "PX-1287": ("returned", "Leeds"),
    }
    if code.upper() == "PX-3000":
        raise ToolError("That parcel was relabelled. Its code is now PX-7654.")
    status, depot = entry(parcels, code, "parcel")
    return {"status": status, "depot": depot}


@tool(read_only=True)
def get_depot_phone(depot: str) -> dict[str, Any]:
    """Get a depot's phone number."""
    phones = {"Leeds": "555-0131", "Exeter": "555-0164", "Dundee": "555-0178"}
    return {"phone": entry(phones, depot, "depot")}


@tool
def book_pickup(slot: str) -> dict[str, Any]:
    """Book a driver to collect parcels."""
    slots = [f"{day}-{half}" for day in ("mo", "tu", "we", "th", "fr") for half in ("am", "pm")]
    return {"booking": entry({s: f"K{41 + 3 * n}" for n, s in enumerate(slots)}, slot, "slot")}
