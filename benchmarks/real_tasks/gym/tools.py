"""A chain of gyms. The data is made up, and shaped like that of a real API."""

from typing import Any, Literal

from hermes_core import ToolError, tool

Record = dict[str, Any]


def _table(columns: str, *rows: tuple[Any, ...]) -> dict[Any, Record]:
    return {row[0]: dict(zip(columns.split(), row, strict=True)) for row in rows}


def _get(table: dict[Any, Record], key: object) -> Record:
    if key not in table:
        raise ToolError("Not found")
    return table[key]


MEMBERS = _table(
    "member_id name email plan_id joined",
    ("M-2041", "Priya Raman", "priya.raman@example.org", "PL-2", "2024-03-11"),
    ("M-2187", "Jonas Weber", "jweber@example.org", "PL-1", "2025-01-20"),
    ("M-2260", "Aisha Bello", "aisha.b@example.org", "PL-3", "2023-09-04"),
    ("M-2319", "Colin Drake", "cdrake@example.org", "PL-1", "2025-06-17"),
    ("M-2455", "Mei Tanaka", "mei.t@example.org", "PL-2", "2026-02-02"),
    ("M-2508", "Rosa Molina", "rmolina@example.org", "PL-3", "2026-08-29"),
)
PLANS = _table(
    "plan_id title monthly_fee guest_passes",
    ("PL-1", "Off-peak", 24, 1),
    ("PL-2", "Standard", 39, 3),
    ("PL-3", "Premium", 58, 8),
)
TRAINERS = _table(
    "trainer_id name phone speciality",
    ("T-11", "Dana Kovacs", "07700 900311", "mobility"),
    ("T-14", "Femi Adeyemi", "07700 900527", "endurance"),
    ("T-19", "Lars Holm", "07700 900846", "powerlifting"),
)
CLASSES = _table(
    "class_id title weekday starts room trainer_id places_left",
    ("C-301", "Yoga", "Monday", "07:15", "Garden Studio", "T-11", 4),
    ("C-305", "Spinning", "Monday", "18:45", "Cycle Hall", "T-14", 13),
    ("C-312", "Boxing", "Wednesday", "19:30", "Basement", "T-19", 7),
    ("C-318", "Pilates", "Wednesday", "12:10", "Loft", "T-11", 2),
    ("C-324", "Rowing", "Friday", "06:40", "Boathouse", "T-14", 9),
    ("C-327", "Kettlebells", "Friday", "17:20", "Yard", "T-19", 16),
)
RESERVATIONS = _table(
    "reservation_id member_id class_id date",
    ("R-7710", "M-2041", "C-301", "2027-01-11"),
    ("R-7724", "M-2187", "C-312", "2027-01-13"),
    ("R-7739", "M-2260", "C-324", "2027-01-15"),
    ("R-7745", "M-2260", "C-305", "2027-02-22"),
    ("R-7752", "M-2319", "C-318", "2027-01-20"),
    ("R-7768", "M-2508", "C-327", "2027-01-29"),
)


@tool(read_only=True)
def find_members(name: str) -> Record:
    """Search the members by name."""
    found = [each for each in MEMBERS.values() if name.lower() in each["name"].lower()]
    return {"results": [{"member_id": m["member_id"], "name": m["name"]} for m in found]}


@tool(read_only=True)
def get_member(member_id: str) -> Record:
    """Get a member's profile."""
    return _get(MEMBERS, member_id)


@tool(read_only=True)
def get_plan(plan_id: str) -> Record:
    """Get a membership plan."""
    return _get(PLANS, plan_id)


@tool(read_only=True)
def list_classes(weekday: Literal["Monday", "Wednesday", "Friday"]) -> list[Record]:
    """List the classes on a day of the week."""
    found = [each for each in CLASSES.values() if each["weekday"] == weekday]
    return [{k: each[k] for k in ("class_id", "title", "starts", "places_left")} for each in found]


@tool(read_only=True)
def get_class(class_id: str) -> Record:
    """Get a class's details."""
    return _get(CLASSES, class_id)


@tool(read_only=True)
def get_trainer(trainer_id: str) -> Record:
    """Get a trainer."""
    return _get(TRAINERS, trainer_id)


@tool(read_only=True)
def list_reservations(member_id: str) -> list[Record]:
    """List a member's reservations."""
    _get(MEMBERS, member_id)
    return [each for each in RESERVATIONS.values() if each["member_id"] == member_id]


@tool
def reserve_class(member_id: str, class_id: str, date: str) -> Record:
    """Reserve a place in a class.

    Args:
        date: YYYY-MM-DD.
    """
    _get(MEMBERS, member_id)
    _get(CLASSES, class_id)["places_left"] -= 1
    return {"reservation_id": "R-7801", "date": date}


@tool
def cancel_reservation(reservation_id: str) -> Record:
    """Cancel a reservation."""
    _get(RESERVATIONS, reservation_id)
    return {"cancelled": RESERVATIONS.pop(reservation_id)["reservation_id"]}


@tool
def change_email(member_id: str, email: str) -> Record:
    """Change a member's email address."""
    _get(MEMBERS, member_id)["email"] = email
    return {"ok": True}
