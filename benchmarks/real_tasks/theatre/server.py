"""An MCP server for a box office. The data is made up, and shaped like that of a real API."""

from typing import Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

Record = dict[str, Any]
server = MCPServer("theatre")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


def _table(columns: str, *rows: tuple[Any, ...]) -> dict[Any, Record]:
    return {row[0]: dict(zip(columns.split(), row, strict=True)) for row in rows}


def _get(table: dict[Any, Record], key: object) -> Record:
    if key not in table:
        raise ToolError("nothing has that id")
    return table[key]


PATRONS = _table(
    "patronId displayName phone loyaltyPoints",
    ("pat_204", "Maeve Lindqvist", "07700 900618", 340),
    ("pat_219", "Oscar Nwosu", "07700 900729", 85),
    ("pat_231", "Carmen Ibarra", "07700 900834", 1210),
    ("pat_246", "Dev Chaudhry", "07700 900945", 560),
    ("pat_258", "Ruth Abelson", "07700 900052", 175),
)
VENUES = _table(
    "venueId venueName street capacity",
    ("ven_1", "The Corn Hall", "Wharf Road", 420),
    ("ven_4", "Lantern Studio", "Chapel Lane", 96),
)
SHOWS = _table(
    "showId title genre date curtainUp ticketPrice venueId",
    ("shw_71", "The Salt Road", "drama", "2027-02-05", "19:45", 28, "ven_1"),
    ("shw_74", "Winter Orchard", "drama", "2027-02-12", "20:15", 17, "ven_4"),
    ("shw_82", "Two Left Feet", "comedy", "2027-02-19", "18:30", 22, "ven_4"),
    ("shw_86", "Mind the Goat", "comedy", "2027-03-04", "21:00", 31, "ven_1"),
)
ORDERS = _table(
    "orderId patronId showId seats row",
    ("ord_5503", "pat_204", "shw_71", 2, "Stalls F"),
    ("ord_5518", "pat_219", "shw_82", 4, "Balcony B"),
    ("ord_5526", "pat_231", "shw_74", 3, "Stalls C"),
    ("ord_5541", "pat_246", "shw_86", 6, "Circle A"),
    ("ord_5557", "pat_258", "shw_71", 5, "Circle D"),
)


@reads
def find_patrons(query: str) -> Record:
    """Find patrons by name."""
    found = [each for each in PATRONS.values() if query.lower() in each["displayName"].lower()]
    return {"items": [{k: each[k] for k in ("patronId", "displayName")} for each in found]}


@reads
def get_patron(patronId: str) -> Record:
    """Get a patron's account."""
    return _get(PATRONS, patronId)


@reads
def list_orders(patronId: str) -> Record:
    """List a patron's ticket orders."""
    _get(PATRONS, patronId)
    return {"items": [each for each in ORDERS.values() if each["patronId"] == patronId]}


@reads
def get_order(orderId: str) -> Record:
    """Get a ticket order."""
    return _get(ORDERS, orderId)


@reads
def list_shows(genre: Literal["drama", "comedy"]) -> Record:
    """List this season's shows."""
    found = [each for each in SHOWS.values() if each["genre"] == genre]
    return {"items": [{k: s[k] for k in ("showId", "title", "date", "ticketPrice")} for s in found]}


@reads
def get_show(showId: str) -> Record:
    """Get a show's details."""
    return _get(SHOWS, showId)


@reads
def get_venue(venueId: str) -> Record:
    """Get a venue."""
    return _get(VENUES, venueId)


@server.tool()
def refund_order(orderId: str) -> Record:
    """Refund a ticket order."""
    _get(ORDERS, orderId)
    return {"refunded": ORDERS.pop(orderId)["orderId"]}


@server.tool()
def change_seats(orderId: str, seats: int) -> Record:
    """Change the number of seats on an order."""
    _get(ORDERS, orderId)["seats"] = seats
    return {"status": "changed"}


@server.tool()
def change_phone(patronId: str, phone: str) -> Record:
    """Change a patron's phone number."""
    _get(PATRONS, patronId)["phone"] = phone
    return {"status": "changed"}


if __name__ == "__main__":
    server.run()
