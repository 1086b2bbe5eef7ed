"""Deterministic tools over made-up data, for tasks.yml."""

from collections.abc import Mapping
from typing import Any, Literal

from hermes_core import ToolError, tool


def _find(table: Mapping[Any, Any], key: object, kind: str) -> Any:
    for name, entry in table.items():
        if str(name).casefold() == str(key).strip().casefold():
            return entry
    raise ToolError(f"There is no {kind} {key}.")


@tool(read_only=True)
def find_pet(name: str) -> dict[str, Any]:
    """Find a pet at the clinic: its kennel, its vet and its weight.

    Args:
        name: The pet's name.
    """
    pets = {
        "Biscuit": ("K-14", "Noor Rahimi", 8.2),
        "Juno": ("K-52", "Per Nyberg", 27.5),
        "Pickle": ("K-39", "Alba Serrano", 4.6),
    }
    kennel, vet, weight = _find(pets, name, "pet")
    return {"name": name, "kennel": kennel, "vet": vet, "weight_kg": weight}


@tool(read_only=True)
def read_thermostat(kennel: str) -> dict[str, Any]:
    """Read the temperature in a kennel.

    Args:
        kennel: The kennel's code.
    """
    return {"celsius": _find({"K-14": 19, "K-52": 17, "K-39": 23}, kennel, "kennel")}


@tool(read_only=True)
def get_vet(name: str) -> dict[str, Any]:
    """Get a vet's pager number and branch.

    Args:
        name: The vet's full name.
    """
    vets = {
        "Noor Rahimi": (6408, "Harwell"),
        "Per Nyberg": (6731, "Stanmore"),
        "Alba Serrano": (6955, "Oakley"),
    }
    pager, branch = _find(vets, name, "vet")
    return {"pager": pager, "branch": branch}


@tool(read_only=True)
def count_waiting(branch: str) -> dict[str, Any]:
    """Count the patients who are waiting at a branch now.

    Args:
        branch: The branch's name.
    """
    return {"waiting": _find({"Harwell": 13, "Stanmore": 21, "Oakley": 16}, branch, "branch")}


@tool(read_only=True)
def get_prescription(number: int) -> dict[str, Any]:
    """Get a prescription's dose, and the pet that it is for.

    Args:
        number: The prescription's number.
    """
    dose, pet = _find({4816: (37.5, "Pickle"), 2290: (150, "Juno")}, number, "prescription")
    return {"dose_mg": dose, "pet": pet}


@tool
def send_supplies(kennel: str, item: Literal["blanket", "food", "water"]) -> dict[str, Any]:
    """Have supplies taken to a kennel.

    Args:
        kennel: The kennel's code.
        item: What to take.
    """
    return {"kennel": kennel, "item": item, "order": f"S-{read_thermostat(kennel)['celsius']}8"}
