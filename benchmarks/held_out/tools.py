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
def find_play(title: str) -> dict[str, Any]:
    """Find a play in this season: its stage, its director and its running time.

    Args:
        title: The play's title.
    """
    plays = {
        "Undertow": ("Studio", "Femi Adeyemi", 95),
        "Glasswork": ("Rotunda", "Clara Voigt", 140),
        "Nightjar": ("Cellar", "Tomas Brandt", 75),
    }
    stage, director, minutes = _find(plays, title, "play")
    return {"title": title, "stage": stage, "director": director, "minutes": minutes}


@tool
def count_seats(stage: str) -> dict[str, Any]:
    """Count the seats in front of a stage.

    Args:
        stage: The stage's name.
    """
    return {"seats": _find({"Studio": 118, "Rotunda": 436, "Cellar": 64}, stage, "stage")}


@tool
def get_staff_member(name: str) -> dict[str, Any]:
    """Get a staff member's extension and locker.

    Args:
        name: The person's full name.
    """
    staff = {
        "Femi Adeyemi": (2471, "L-12"),
        "Clara Voigt": (2836, "L-57"),
        "Tomas Brandt": (2159, "L-34"),
    }
    extension, locker = _find(staff, name, "staff member")
    return {"extension": extension, "locker": locker}


@tool
def list_locker(locker: str) -> dict[str, Any]:
    """List what is kept in a locker.

    Args:
        locker: The locker's code.
    """
    return {
        "holds": _find(
            {"L-12": "a lantern", "L-57": "a trumpet", "L-34": "a cloak"}, locker, "locker"
        )
    }


@tool
def get_booking(number: int) -> dict[str, Any]:
    """Get a booking's price, and the play that it is for.

    Args:
        number: The booking's number.
    """
    price, play = _find({5528: (87.5, "Nightjar"), 7093: (246, "Glasswork")}, number, "booking")
    return {"price_eur": price, "play": play}


@tool
def request_crew(stage: str, job: Literal["cleaning", "lighting", "sound"]) -> dict[str, Any]:
    """Send a crew to a stage.

    Args:
        stage: The stage's name.
        job: What the crew is to do.
    """
    return {"stage": stage, "job": job, "request": f"R-{count_seats(stage)['seats']}3"}
