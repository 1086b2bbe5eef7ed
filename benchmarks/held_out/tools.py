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
def find_vehicle(plate: str) -> dict[str, Any]:
    """Look up a van by its number plate.

    Args:
        plate: The number plate.
    """
    vans = {"KL-204": (61250, "D-17"), "MX-881": (18430, "D-42"), "RT-557": (97315, "D-08")}
    kilometres, driver = _find(vans, plate, "van")
    return {"plate": plate, "odometer_km": kilometres, "driver_id": driver}


@tool
def get_driver(driver_id: str) -> dict[str, Any]:
    """Get a driver's name and depot.

    Args:
        driver_id: The driver's id.
    """
    drivers = {
        "D-17": ("Ruta Ozola", "Tartu"),
        "D-42": ("Ewan Baird", "Perth"),
        "D-08": ("Lucia Ferro", "Parma"),
    }
    name, depot = _find(drivers, driver_id, "driver")
    return {"name": name, "depot": depot}


@tool
def get_diesel_price(depot: str) -> dict[str, Any]:
    """Get the price of a litre of diesel at a depot.

    Args:
        depot: The depot's town.
    """
    return {"eur_per_litre": _find({"Tartu": 1.47, "Perth": 1.69, "Parma": 1.82}, depot, "depot")}


@tool
def get_delivery(number: int) -> dict[str, Any]:
    """Get a delivery's weight, and the van that carries it.

    Args:
        number: The delivery's number.
    """
    deliveries = {7301: (415, "MX-881"), 7466: (92, "RT-557"), 7529: (268, "KL-204")}
    weight, plate = _find(deliveries, number, "delivery")
    return {"weight_kg": weight, "van_plate": plate}


@tool
def book_service(plate: str, kind: Literal["oil", "tyres", "brakes"]) -> dict[str, Any]:
    """Book a van into the workshop.

    Args:
        plate: The van's number plate.
        kind: The work to be done.
    """
    find_vehicle(plate)
    return {"booked": kind, "reference": f"WS-{plate[-3:]}9"}


@tool
def road_distance(origin: str, destination: str) -> dict[str, Any]:
    """Get the distance by road between two towns.

    Args:
        origin: The town to start from.
        destination: The town to drive to.
    """
    distances = {"Parma-Tartu": 2386, "Milan-Parma": 127, "Riga-Tartu": 246}
    return {"km": _find(distances, "-".join(sorted([origin, destination])), "route")}
