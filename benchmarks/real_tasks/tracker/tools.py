"""An issue tracker. The data is made up, and shaped like that of a real API."""

from typing import Any, Literal

from hermes_core import ToolError, tool

Record = dict[str, Any]


def _table(columns: str, *rows: tuple[Any, ...]) -> dict[Any, Record]:
    return {row[0]: dict(zip(columns.split(), row, strict=True)) for row in rows}


def _get(table: dict[Any, Record], key: object) -> Record:
    if key not in table:
        raise ToolError("HTTP 404 Not Found")
    return table[key]


USERS = _table(
    "id name email team_id",
    (4102, "Priya Raman", "priya@example.com", 71),
    (4167, "Jonas Weber", "jweber@example.com", 74),
    (4233, "Lucia Moreno", "lucia.m@example.com", 71),
    (4290, "Sam Adeyemi", "sam.a@example.com", 78),
    (4318, "Edda Holm", "edda@example.com", 74),
)
TEAMS = _table(
    "id name channel lead_id",
    (71, "Payments", "pay-oncall", 4233),
    (74, "Mobile", "apps-room", 4318),
    (78, "Platform", "infra-help", 4290),
)
TICKETS = _table(
    "key title state priority assignee_id due",
    ("TK-311", "Refund fails for split orders", "open", "high", 4102, "2027-01-19"),
    ("TK-326", "Login button overlaps on tablets", "open", "low", 4167, "2027-02-03"),
    ("TK-340", "Invoice totals are rounded twice", "in_review", "medium", 4102, "2027-01-28"),
    ("TK-352", "Nightly backup is slow", "open", "medium", 4290, "2027-03-09"),
    ("TK-368", "Login times out on weak networks", "blocked", "high", 4318, "2027-01-12"),
    ("TK-377", "Export drops the last row", "open", "low", 4233, "2027-04-14"),
)
COMMENTS = {
    "TK-311": [{"author_id": 4233, "text": "Happens only with gift cards."}],
    "TK-352": [{"author_id": 4167, "text": "The disk on node seven is nearly full."}],
    "TK-368": [{"author_id": 4290, "text": "Waiting for the vendor's patch."}],
}


def _brief(ticket: Record) -> Record:
    return {key: ticket[key] for key in ("key", "title", "state", "priority")}


@tool(read_only=True)
def search_tickets(text: str) -> Record:
    """Full-text search over ticket titles.

    Args:
        text: Words to look for.
    """
    stems = [word[:5] for word in text.lower().split() if len(word) > 3]
    found = [_brief(t) for t in TICKETS.values() if any(s in t["title"].lower() for s in stems)]
    return {"total": len(found), "items": found}


@tool(read_only=True)
def get_ticket(key: str) -> Record:
    """Fetch one ticket.

    Args:
        key: The ticket's key.
    """
    return _get(TICKETS, key)


@tool(read_only=True)
def list_comments(key: str) -> list[Record]:
    """List the comments on a ticket."""
    _get(TICKETS, key)
    return COMMENTS.get(key, [])


@tool(read_only=True)
def find_users(name: str) -> list[Record]:
    """Find users by name."""
    found = [user for user in USERS.values() if name.lower() in user["name"].lower()]
    return [{"id": user["id"], "name": user["name"]} for user in found]


@tool(read_only=True)
def get_user(user_id: int) -> Record:
    """Fetch a user's profile."""
    return _get(USERS, user_id)


@tool(read_only=True)
def list_assigned(user_id: int) -> list[Record]:
    """List the tickets that are assigned to a user."""
    _get(USERS, user_id)
    return [_brief(ticket) for ticket in TICKETS.values() if ticket["assignee_id"] == user_id]


@tool(read_only=True)
def get_team(team_id: int) -> Record:
    """Fetch a team."""
    return _get(TEAMS, team_id)


@tool
def assign_ticket(key: str, user_id: int) -> Record:
    """Assign a ticket to a user."""
    _get(TICKETS, key)["assignee_id"] = _get(USERS, user_id)["id"]
    return {"ok": True}


@tool
def close_ticket(key: str, reason: Literal["fixed", "duplicate", "wont_fix"] = "fixed") -> Record:
    """Close a ticket."""
    _get(TICKETS, key)["state"] = "closed"
    return {"key": key, "state": "closed", "reason": reason}


@tool
def set_due_date(key: str, due: str) -> Record:
    """Set a ticket's due date.

    Args:
        due: An ISO date.
    """
    _get(TICKETS, key)["due"] = due
    return {"key": key, "due": due}
