"""A van hire firm's tools, and a turn of a scripted model with them."""

from scripted import Scripted

from functioncall import Agent
from hermes_core import ToolError, tool

BOOKINGS = {
    "cus_17": [{"booking_id": "bk_501", "start": "2027-02-08", "van": "Transit"}],
    "cus_23": [
        {"booking_id": "bk_601", "start": "2027-02-15", "van": "Sprinter"},
        {"booking_id": "bk_602", "start": "2027-03-20", "van": "Ducato"},
    ],
}


@tool(read_only=True)
def search_customers(name: str) -> list[dict]:
    """Search customers by name."""
    people = {"Marta Lind": "cus_17", "Hana Sato": "cus_23"}
    return [
        {"customer_id": number, "name": each} for each, number in people.items() if name in each
    ]


@tool(read_only=True)
def list_bookings(customer_id: str) -> list[dict]:
    """List a customer's bookings."""
    if customer_id not in BOOKINGS:
        raise ToolError("404")
    return BOOKINGS[customer_id]


@tool
def cancel_booking(booking_id: str) -> dict:
    """Cancel a booking."""
    return {"ok": True}


@tool
def update_phone(customer_id: str, phone: str) -> dict:
    """Change a phone number."""
    return {"ok": True}


TOOLS = [search_customers, list_bookings, cancel_booking, update_phone]


def hire(query, *replies, **options):
    backend = Scripted(*replies)
    return Agent(tools=TOOLS, backend=backend, **options).run(query), backend


def statuses(result):
    return [each.status for each in result.calls]


def held_to(backend):
    """What each reply was held to: the tools that it had to call, or else its mode."""
    constraints = [request.constraint for request in backend.requests]
    return [" ".join(each.only_tools) or each.mode for each in constraints]
