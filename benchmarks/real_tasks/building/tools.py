"""The automation hub of a small community centre. The data is made up."""

import re
from typing import Any, Literal

from hermes_core import ToolError, tool

Domain = Literal["light", "switch", "climate", "lock", "sensor", "binary_sensor", "scene"]

AREAS = {
    "lobby": {"name": "Lobby", "floor": "ground"},
    "main_hall": {"name": "Main Hall", "floor": "ground"},
    "kitchen": {"name": "Kitchen", "floor": "ground"},
    "office": {"name": "Office", "floor": "first"},
    "studio": {"name": "Studio", "floor": "first"},
    "boiler_room": {"name": "Boiler Room", "floor": "basement"},
    "outside": {"name": "Outside", "floor": None},
}
ENTITIES: dict[str, dict[str, Any]] = {}


def _add(entity_id: str, name: str, area: str | None, state: Any, **attributes: Any) -> None:
    entity = {"entity_id": entity_id, "name": name, "area_id": area, "state": state}
    ENTITIES[entity_id] = entity | {"attributes": attributes}


_add("light.lobby", "Lobby lights", "lobby", "on", brightness_pct=65)
_add("light.main_hall", "Hall ceiling lights", "main_hall", "off", brightness_pct=100)
_add("light.stage", "Stage spotlights", "main_hall", "off", brightness_pct=80)
_add("light.kitchen", "Kitchen lights", "kitchen", "off", brightness_pct=100)
_add("light.office", "Office lights", "office", "off", brightness_pct=90)
_add("light.studio", "Studio lights", "studio", "on", brightness_pct=85)
_add("light.car_park", "Car park floodlights", "outside", "off", brightness_pct=100)
_add("switch.tea_urn", "Tea urn", "kitchen", "on", power_w=1850)
_add("switch.extractor_fan", "Extractor fan", "kitchen", "off", power_w=0)
_add("switch.dehumidifier", "Dehumidifier", "boiler_room", "off", power_w=0)
_add("switch.fountain", "Garden fountain", "outside", "unavailable", last_seen="2025-11-09 14:12")
for _area, _now, _target in [("main_hall", 17.4, 19), ("office", 20.6, 21), ("studio", 16.2, 18)]:
    _add(
        f"climate.{_area}",
        f"{AREAS[_area]['name']} thermostat",
        _area,
        "heat",
        current_temperature=_now,
        target_temperature=_target,
        unit="°C",
    )
_add("lock.front_door", "Front door", "lobby", "unlocked", battery_pct=72, changed_by="Odile Marsh")
_add("lock.back_door", "Back door", "kitchen", "unlocked", battery_pct=14, changed_by="Tom Okafor")
_add("lock.bin_store", "Bin store", "outside", "locked", battery_pct=88, changed_by="Priya Lund")
_add("sensor.outdoor_temperature", "Outdoor temperature", "outside", 6.3, unit="°C")
_add("sensor.fridge_temperature", "Fridge temperature", "kitchen", 4.1, unit="°C", battery_pct=57)
_add("sensor.hall_co2", "Hall CO2", "main_hall", 640, unit="ppm")
_add("sensor.boiler_pressure", "Boiler pressure", "boiler_room", 1.3, unit="bar")
_add("sensor.basement_humidity", "Basement humidity", "boiler_room", 74, unit="%", battery_pct=46)
_add("sensor.electricity_today", "Electricity used today", "boiler_room", 23.8, unit="kWh")
_add("binary_sensor.kitchen_window", "Kitchen window", "kitchen", "closed", battery_pct=91)
_add("binary_sensor.office_window", "Office window", "office", "closed", battery_pct=63)
_add("binary_sensor.studio_window", "Studio window", "studio", "open", battery_pct=38)
_add(
    "scene.film_night",
    "Film night",
    "main_hall",
    "ready",
    sets={
        "light.main_hall": {"state": "on", "brightness_pct": 10},
        "light.lobby": {"state": "on", "brightness_pct": 35},
        "climate.main_hall": {"target_temperature": 20},
    },
)
_add(
    "scene.yoga_class",
    "Yoga class",
    "studio",
    "ready",
    sets={
        "light.studio": {"state": "on", "brightness_pct": 45},
        "climate.studio": {"target_temperature": 23},
    },
)

# The readings of the last day, which end with the present state.
_TIMES = ["2025-11-11 " + time for time in ("12:00", "16:00", "20:00")]
_TIMES += ["2025-11-12 " + time for time in ("00:00", "04:00", "08:00", "12:00")]
_READINGS = {
    "sensor.outdoor_temperature": [8.9, 7.2, 4.6, 2.8, 1.7, 3.5, 6.3],
    "sensor.fridge_temperature": [3.9, 4.4, 9.6, 5.2, 3.8, 3.7, 4.1],
    "sensor.hall_co2": [710, 880, 1460, 690, 470, 450, 640],
    "sensor.boiler_pressure": [1.8, 1.7, 1.6, 1.5, 1.4, 1.4, 1.3],
    "sensor.basement_humidity": [66, 67, 69, 71, 72, 73, 74],
    "sensor.electricity_today": [21.5, 34.2, 52.7, 0, 3.1, 9.4, 23.8],
    "climate.main_hall": [18.8, 19.1, 20.3, 16.9, 14.7, 15.8, 17.4],
    "climate.office": [20.9, 21.2, 19.4, 17.6, 16.1, 19.3, 20.6],
    "climate.studio": [18.1, 18.4, 22.7, 17.3, 13.9, 14.8, 16.2],
}
HISTORY = {name: list(zip(_TIMES, values, strict=True)) for name, values in _READINGS.items()} | {
    "lock.front_door": [("2025-11-11 22:10", "locked"), ("2025-11-12 07:42", "unlocked")],
    "lock.back_door": [("2025-11-11 21:55", "locked"), ("2025-11-12 10:18", "unlocked")],
    "binary_sensor.studio_window": [("2025-11-11 13:05", "closed"), ("2025-11-11 20:47", "open")],
    "light.lobby": [("2025-11-11 22:08", "off"), ("2025-11-12 07:43", "on")],
    "light.studio": [("2025-11-11 18:25", "on")],
    "switch.tea_urn": [("2025-11-11 21:30", "off"), ("2025-11-12 09:35", "on")],
}


def _schedule(entity_id: str, action: str, time: str, days: str, enabled: bool = True) -> Any:
    what = {"entity_id": entity_id, "action": action}
    return what | {"time": time, "days": days, "enabled": enabled}


SCHEDULES = {
    "car_park_on": _schedule("light.car_park", "turn on", "16:45", "daily"),
    "car_park_off": _schedule("light.car_park", "turn off", "22:30", "daily"),
    "hall_preheat": _schedule("climate.main_hall", "heat to 19 °C", "06:50", "Mon-Fri"),
    "night_lock": _schedule("lock.front_door", "lock", "23:15", "daily"),
    "evening_yoga": _schedule("scene.yoga_class", "activate", "18:25", "Tue, Thu"),
    "basement_drying": _schedule("switch.dehumidifier", "turn on", "02:00", "daily", False),
}


def _entity(entity_id: str) -> dict[str, Any]:
    if entity_id.lower() not in ENTITIES:
        raise ToolError(f"Entity not found: {entity_id}")
    return ENTITIES[entity_id.lower()]


def _domain(entity: dict[str, Any]) -> str:
    return entity["entity_id"].partition(".")[0]


def _target(entity_id: str, *domains: str) -> dict[str, Any]:
    entity = _entity(entity_id)
    if _domain(entity) not in domains:
        raise ToolError(f"{entity_id} is not a {' or '.join(domains)} entity")
    if entity["state"] == "unavailable":
        raise ToolError(f"{entity_id} is unavailable: the device is not responding")
    return entity


@tool(read_only=True)
def list_areas() -> list[dict[str, Any]]:
    """List the areas of the building, with their ids and floors."""
    return [{"area_id": area_id} | area for area_id, area in AREAS.items()]


@tool(read_only=True)
def list_entities(area: str | None = None, domain: Domain | None = None) -> list[dict[str, Any]]:
    """List entities with their ids, names and current states.

    Args:
        area: Only entities in this area, given by id or name.
        domain: Only entities of this type. Thermostats are climate, and window contacts are
            binary_sensor.
    """
    area_id = area.strip().lower().replace(" ", "_") if area else None
    if area_id and area_id not in AREAS:
        raise ToolError(f"Area not found: {area}")
    return [
        {key: entity[key] for key in ("entity_id", "name", "state")}
        for entity in ENTITIES.values()
        if area_id in (None, entity["area_id"]) and domain in (None, _domain(entity))
    ]


@tool(read_only=True)
def get_state(entity_id: str) -> dict[str, Any]:
    """Get an entity's state and attributes, such as brightness, temperatures or battery level.

    Args:
        entity_id: The entity's id, e.g. light.office.
    """
    return _entity(entity_id)


@tool(read_only=True)
def get_history(entity_id: str) -> dict[str, Any]:
    """Get an entity's readings or state changes over the last 24 hours, oldest first.

    Args:
        entity_id: The entity's id. For a thermostat, the readings are room temperatures.
    """
    entity = _entity(entity_id)
    points = [{"time": time, "state": state} for time, state in HISTORY.get(entity_id.lower(), [])]
    unit = entity["attributes"].get("unit")
    return {"entity_id": entity["entity_id"], "unit": unit, "history": points}


@tool(read_only=True)
def list_schedules() -> list[dict[str, Any]]:
    """List the timed schedules: what each does, when it runs and whether it is enabled."""
    return [{"schedule_id": name} | schedule for name, schedule in SCHEDULES.items()]


@tool
def set_power(
    entity_id: str, state: Literal["on", "off"], brightness_pct: int | None = None
) -> dict[str, Any]:
    """Turn a light or a switch on or off.

    Args:
        entity_id: The id of a light or switch entity.
        state: The new state.
        brightness_pct: Brightness from 1 to 100 when turning a light on. Unchanged if omitted.
    """
    entity = _target(entity_id, "light", "switch")
    if state == "on" and brightness_pct is not None and _domain(entity) == "light":
        if not 1 <= brightness_pct <= 100:
            raise ToolError("brightness_pct must be between 1 and 100")
        entity["attributes"]["brightness_pct"] = brightness_pct
    if state == "off" and _domain(entity) == "switch":
        entity["attributes"]["power_w"] = 0
    entity["state"] = state
    return entity


@tool
def set_temperature(entity_id: str, temperature: float) -> dict[str, Any]:
    """Set a thermostat's target temperature.

    Args:
        entity_id: The id of a climate entity.
        temperature: The target in °C, from 7 to 28.
    """
    entity = _target(entity_id, "climate")
    if not 7 <= temperature <= 28:
        raise ToolError("temperature must be between 7 and 28")
    entity["attributes"]["target_temperature"] = temperature
    return entity


@tool
def set_lock(entity_id: str, state: Literal["locked", "unlocked"]) -> dict[str, Any]:
    """Lock or unlock a door.

    Args:
        entity_id: The id of a lock entity.
        state: The new state.
    """
    entity = _target(entity_id, "lock")
    entity["state"] = state
    entity["attributes"]["changed_by"] = "hub"
    return entity


@tool
def activate_scene(entity_id: str) -> dict[str, Any]:
    """Activate a scene, which applies its saved settings to several devices.

    Args:
        entity_id: The id of a scene entity.
    """
    scene = _target(entity_id, "scene")
    for member, settings in scene["attributes"]["sets"].items():
        for key, value in settings.items():
            (ENTITIES[member] if key == "state" else ENTITIES[member]["attributes"])[key] = value
    return {"activated": scene["entity_id"], "applied": scene["attributes"]["sets"]}


@tool
def update_schedule(
    schedule_id: str, time: str | None = None, enabled: bool | None = None
) -> dict[str, Any]:
    """Change when a schedule runs, or enable or disable it. Omitted fields stay as they are.

    Args:
        schedule_id: The schedule's id.
        time: The new time of day, as 24-hour HH:MM.
        enabled: Whether the schedule runs.
    """
    schedule = SCHEDULES.get(schedule_id.lower())
    if schedule is None:
        raise ToolError(f"Schedule not found: {schedule_id}")
    if time is None and enabled is None:
        raise ToolError("Nothing to update: give time or enabled")
    if time is not None:
        if not re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d", time):
            raise ToolError(f"Invalid time {time!r}: expected HH:MM")
        schedule["time"] = time
    if enabled is not None:
        schedule["enabled"] = enabled
    return {"schedule_id": schedule_id.lower()} | schedule
