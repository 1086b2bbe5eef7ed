"""A van hire firm. The data is made up, and shaped like that of a real API."""

from typing import Any, Literal

from hermes_core import ToolError, tool

Record = dict[str, Any]


def _table(columns: str, *rows: tuple[Any, ...]) -> dict[Any, Record]:
    return {row[0]: dict(zip(columns.split(), row, strict=True)) for row in rows}


def _get(table: dict[Any, Record], key: object) -> Record:
    if key not in table:
        raise ToolError("404")
    return table[key]


CUSTOMERS = _table(
    "customer_id name city phone",
    ("cus_8f31", "Marta Lindqvist", "Leeds", "0113 496 0721"),
    ("cus_2b77", "Owen Pryce", "Cardiff", "029 2018 0344"),
    ("cus_c904", "Hana Sato", "Bristol", "0117 496 0918"),
    ("cus_51de", "Tomas Okafor", "Leeds", "0113 496 0455"),
    ("cus_77a0", "Ines Ferreira", "York", "01904 496 112"),
    ("cus_e613", "Caleb Marsh", "Bristol", "0117 496 0267"),
)
VANS = _table(
    "van_id model plate payload_kg daily_rate depot_id",
    ("van_104", "Ford Transit", "LS21 KTP", 1350, 62, "dep_3"),
    ("van_117", "Renault Kangoo", "CF70 WRD", 650, 38, "dep_5"),
    ("van_122", "Mercedes Sprinter", "BS22 HNA", 1480, 79, "dep_8"),
    ("van_139", "Vauxhall Vivaro", "LS19 ZEO", 1100, 54, "dep_3"),
    ("van_145", "Fiat Ducato", "BS23 MLU", 1620, 71, "dep_8"),
)
DEPOTS = _table(
    "depot_id city address closes",
    ("dep_3", "Leeds", "14 Armley Road", "18:30"),
    ("dep_5", "Cardiff", "2 Ferry Lane", "17:15"),
    ("dep_8", "Bristol", "88 Feeder Street", "19:45"),
)
BOOKINGS = _table(
    "booking_id customer_id van_id start days status",
    ("bk_5521", "cus_8f31", "van_104", "2027-02-08", 3, "confirmed"),
    ("bk_5534", "cus_2b77", "van_117", "2027-02-11", 1, "confirmed"),
    ("bk_5548", "cus_c904", "van_122", "2027-02-15", 4, "confirmed"),
    ("bk_5562", "cus_c904", "van_145", "2027-03-20", 2, "confirmed"),
    ("bk_5579", "cus_51de", "van_139", "2027-03-02", 6, "pending"),
    ("bk_5583", "cus_e613", "van_145", "2027-04-05", 5, "confirmed"),
)


@tool(read_only=True)
def search_customers(query: str) -> list[Record]:
    """Search customers by name."""
    found = [each for each in CUSTOMERS.values() if query.lower() in each["name"].lower()]
    return [{key: each[key] for key in ("customer_id", "name", "city")} for each in found]


@tool(read_only=True)
def get_customer(customer_id: str) -> Record:
    """Get a customer's contact details."""
    return _get(CUSTOMERS, customer_id)


@tool(read_only=True)
def list_bookings(customer_id: str) -> list[Record]:
    """List a customer's bookings."""
    _get(CUSTOMERS, customer_id)
    return [each for each in BOOKINGS.values() if each["customer_id"] == customer_id]


@tool(read_only=True)
def get_booking(booking_id: str) -> Record:
    """Get a booking."""
    return _get(BOOKINGS, booking_id)


@tool(read_only=True)
def search_vans(city: Literal["Leeds", "Cardiff", "Bristol"]) -> list[Record]:
    """List the vans that are based in a city."""
    found = [each for each in VANS.values() if DEPOTS[each["depot_id"]]["city"] == city]
    return [{k: each[k] for k in ("van_id", "model", "payload_kg", "daily_rate")} for each in found]


@tool(read_only=True)
def get_van(van_id: str) -> Record:
    """Get a van's details."""
    return _get(VANS, van_id)


@tool(read_only=True)
def get_depot(depot_id: str) -> Record:
    """Get a depot's address and closing time."""
    return _get(DEPOTS, depot_id)


@tool
def create_booking(customer_id: str, van_id: str, start: str, days: int) -> Record:
    """Book a van.

    Args:
        start: YYYY-MM-DD.
    """
    _get(CUSTOMERS, customer_id)
    return {"booking_id": "bk_5601", "total": _get(VANS, van_id)["daily_rate"] * days}


@tool
def cancel_booking(booking_id: str) -> Record:
    """Cancel a booking."""
    _get(BOOKINGS, booking_id)["status"] = "cancelled"
    return {"booking_id": booking_id, "status": "cancelled"}


@tool
def update_phone(customer_id: str, phone: str) -> Record:
    """Change a customer's phone number."""
    _get(CUSTOMERS, customer_id)["phone"] = phone
    return {"updated": True}
