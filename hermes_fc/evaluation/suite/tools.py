"""Deterministic tools over made-up data, for the shipped tasks."""

from collections.abc import Mapping
from typing import Literal, TypeVar

from hermes_core import ToolError, tool
from hermes_core.messages import JsonObject

Currency = Literal["USD", "EUR", "GBP", "JPY"]
Entry = TypeVar("Entry")

_WEATHER = {
    "Lisbon": (23, "sunny"),
    "Oslo": (4, "snow"),
    "Nairobi": (27, "cloudy"),
    "Lima": (19, "fog"),
    "Osaka": (16, "rain"),
    "Toronto": (8, "windy"),
    "Mumbai": (33, "humid"),
    "Beijing": (11, "haze"),
}
_OLD_CITY_NAMES = {"bombay": "Mumbai", "peking": "Beijing"}
_PER_DOLLAR = {"USD": 1.0, "EUR": 0.92, "GBP": 0.78, "JPY": 151.0}
_ORDERS = {
    "1041": ("shipped", 86.5, "TRK-552"),
    "1187": ("shipped", 240.0, "TRK-918"),
    "1263": ("delivered", 19.99, "TRK-307"),
    "1390": ("shipped", 412.75, "TRK-764"),
}
_PARCELS = {"TRK-552": "Leipzig", "TRK-918": "Rotterdam", "TRK-307": "Lyon", "TRK-764": "Gdansk"}
_EMPLOYEES = {
    "Mara Lindqvist": ("Oslo", 4417, "Tomas Okafor"),
    "Tomas Okafor": ("Nairobi", 2903, "Yuki Arai"),
    "Yuki Arai": ("Osaka", 6158, "Pilar Quispe"),
    "Pilar Quispe": ("Lima", 3072, "Mara Lindqvist"),
}
_PRODUCTS = {
    "desk lamp": (37, 24.9),
    "office chair": (12, 189.0),
    "keyboard": (58, 45.5),
    "monitor": (21, 229.0),
    "headset": (64, 79.0),
}
_OLD_PRODUCT_NAMES = {"screen": "monitor", "headphones": "headset"}
_FLIGHTS = {"LH454": ("delayed", "B22"), "BA117": ("boarding", "C61"), "AF276": ("on time", "K43")}


def _find(table: Mapping[str, Entry], key: str, kind: str) -> Entry:
    for name, entry in table.items():
        if name.casefold() in (key.casefold(), key.casefold().removesuffix("s")):
            return entry
    raise ToolError(f"There is no {kind} {key}.")


@tool(read_only=True)
def get_weather(city: str) -> JsonObject:
    """Get the current weather in a city.

    Args:
        city: Name of the city.
    """
    if new_name := _OLD_CITY_NAMES.get(city.casefold()):
        raise ToolError(f"Unknown city. Try {new_name}.")
    temperature, conditions = _find(_WEATHER, city, "city")
    return {"city": city, "temperature_c": temperature, "conditions": conditions}


@tool(read_only=True)
def convert_currency(amount: float, source: Currency, target: Currency) -> JsonObject:
    """Convert money from one currency to another.

    Args:
        amount: How much to convert.
        source: Currency to convert from.
        target: Currency to convert to.
    """
    converted = amount / _PER_DOLLAR[source] * _PER_DOLLAR[target]
    return {"amount": round(converted, 2), "currency": target}


@tool(read_only=True)
def get_order(order_id: int) -> JsonObject:
    """Get an order's status, total and tracking number.

    Args:
        order_id: Number of the order.
    """
    status, total, tracking_number = _find(_ORDERS, str(order_id), "order")
    return {"status": status, "total_usd": total, "tracking_number": tracking_number}


@tool(read_only=True)
def track_parcel(tracking_number: str) -> JsonObject:
    """Find which city a parcel is in.

    Args:
        tracking_number: The parcel's tracking number.
    """
    return {"city": _find(_PARCELS, tracking_number, "parcel")}


@tool(read_only=True)
def find_employee(name: str) -> JsonObject:
    """Get an employee's office city, phone extension and manager.

    Args:
        name: The employee's full name.
    """
    city, extension, manager = _find(_EMPLOYEES, name, "employee")
    return {"name": name, "office_city": city, "extension": extension, "manager": manager}


@tool(read_only=True)
def check_stock(product: str) -> JsonObject:
    """Get a product's price and how many are in the warehouse.

    Args:
        product: Name of the product.
    """
    if new_name := _OLD_PRODUCT_NAMES.get(product.casefold()):
        raise ToolError(f"Unknown product. It is listed as {new_name}.")
    units, price = _find(_PRODUCTS, product, "product")
    return {"product": product, "units": units, "price_usd": price}


@tool(read_only=True)
def get_flight_status(flight: str) -> JsonObject:
    """Get a flight's status and gate.

    Args:
        flight: Flight number.
    """
    if flight.upper().startswith("QF"):
        raise ToolError("The airline's system is down.")
    status, gate = _find(_FLIGHTS, flight.replace(" ", ""), "flight")
    return {"flight": flight, "status": status, "gate": gate}
