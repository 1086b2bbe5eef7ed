"""A car repair shop. The data is made up, and shaped like that of a real API."""

from typing import Any, Literal

from hermes_core import ToolError, tool

Record = dict[str, Any]


def _table(columns: str, *rows: tuple[Any, ...]) -> dict[Any, Record]:
    return {row[0]: dict(zip(columns.split(), row, strict=True)) for row in rows}


def _get(table: dict[Any, Record], key: object) -> Record:
    if key not in table:
        raise ToolError("404: unknown id")
    return table[key]


CUSTOMERS = _table(
    "customer_id name email postcode",
    ("CU-108", "Hannah Okoro", "h.okoro@example.net", "BS4 2QT"),
    ("CU-115", "Diego Ferraz", "dferraz@example.net", "BS7 9LN"),
    ("CU-123", "Ingrid Solberg", "ingrid.s@example.net", "BA1 5RW"),
    ("CU-137", "Samir Haddad", "samirh@example.net", "BS16 3JE"),
    ("CU-142", "Beth Carmody", "bcarmody@example.net", "GL12 8AD"),
)
CARS = _table(
    "car_id make model mileage customer_id",
    ("CAR-51", "Skoda", "Octavia", 84200, "CU-108"),
    ("CAR-56", "Toyota", "Yaris", 31750, "CU-115"),
    ("CAR-62", "Volvo", "V60", 112900, "CU-123"),
    ("CAR-67", "Renault", "Clio", 46300, "CU-137"),
    ("CAR-73", "Honda", "Jazz", 58650, "CU-142"),
)
MECHANICS = _table(
    "mechanic_id name bay hourly_rate",
    ("ME-3", "Tom Whitlock", "North", 62),
    ("ME-8", "Yuki Mori", "Riverside", 74),
)
JOBS = _table(
    "job_id car_id mechanic_id work due quote",
    ("J-4402", "CAR-51", "ME-3", "clutch replacement", "2027-01-08", 640),
    ("J-4417", "CAR-56", "ME-8", "annual service", "2027-01-15", 185),
    ("J-4425", "CAR-62", "ME-8", "timing belt", "2027-01-21", 520),
    ("J-4439", "CAR-67", "ME-3", "wheel alignment", "2027-01-27", 95),
    ("J-4446", "CAR-73", "ME-3", "exhaust repair", "2027-02-03", 230),
)
PARTS = [
    {"part": "Front Discs", "category": "brakes", "price": 88.0, "on_shelf": 12},
    {"part": "Rear Pads", "category": "brakes", "price": 34.5, "on_shelf": 5},
    {"part": "Handbrake Cable", "category": "brakes", "price": 21.9, "on_shelf": 9},
    {"part": "Alternator", "category": "electrical", "price": 176.0, "on_shelf": 2},
    {"part": "Headlamp Bulb", "category": "electrical", "price": 12.4, "on_shelf": 37},
]


@tool(read_only=True)
def search_customers(name: str) -> Record:
    """Search the customers by name."""
    found = [each for each in CUSTOMERS.values() if name.lower() in each["name"].lower()]
    return {"matches": [{"customer_id": c["customer_id"], "name": c["name"]} for c in found]}


@tool(read_only=True)
def get_customer(customer_id: str) -> Record:
    """Get a customer's contact details."""
    return _get(CUSTOMERS, customer_id)


@tool(read_only=True)
def list_cars(customer_id: str) -> list[Record]:
    """List a customer's cars."""
    _get(CUSTOMERS, customer_id)
    found = [each for each in CARS.values() if each["customer_id"] == customer_id]
    return [{"car_id": each["car_id"], "make": each["make"]} for each in found]


@tool(read_only=True)
def get_car(car_id: str) -> Record:
    """Get a car's record."""
    return _get(CARS, car_id)


@tool(read_only=True)
def list_jobs(car_id: str) -> list[Record]:
    """List the open repair jobs on a car."""
    _get(CARS, car_id)
    return [each for each in JOBS.values() if each["car_id"] == car_id]


@tool(read_only=True)
def get_job(job_id: str) -> Record:
    """Get a repair job."""
    return _get(JOBS, job_id)


@tool(read_only=True)
def get_mechanic(mechanic_id: str) -> Record:
    """Get a mechanic."""
    return _get(MECHANICS, mechanic_id)


@tool(read_only=True)
def list_parts(category: Literal["brakes", "electrical"]) -> list[Record]:
    """List the spare parts in the store."""
    return [each for each in PARTS if each["category"] == category]


@tool
def close_job(job_id: str) -> Record:
    """Close a repair job."""
    _get(JOBS, job_id)
    return {"closed": JOBS.pop(job_id)["job_id"]}


@tool
def update_mileage(car_id: str, miles: int) -> Record:
    """Update a car's mileage."""
    _get(CARS, car_id)["mileage"] = miles
    return {"updated": True}


@tool
def update_postcode(customer_id: str, postcode: str) -> Record:
    """Update a customer's postcode."""
    _get(CUSTOMERS, customer_id)["postcode"] = postcode
    return {"updated": True}
