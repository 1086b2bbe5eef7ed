"""A greenhouse. The data is made up, and the docstrings leave the conventions out on purpose."""

from typing import Any

from hermes_core import ToolError, tool
from hermes_fc.evaluation.suite.lookup import entry

_BAYS = {f"GH{number:02}": number for number in range(1, 13)}


@tool(read_only=True)
def read_sensor(bay: str, sensor: str) -> dict[str, Any]:
    """Read one of a bay's sensors."""
    if (number := entry(_BAYS, bay, "bay")) == 12:
        raise ToolError("GH12 has no sensors of its own. It shares those of GH11.")
    readings = {"tmp": ("celsius", 14.5 + number), "hum": ("percent", 52 + 3 * number)}
    unit, value = entry(readings, sensor, "sensor")
    return {unit: value}


@tool(read_only=True)
def find_crop(crop: str) -> dict[str, Any]:
    """Find the bay in which a crop grows."""
    bays = {"basil": "GH02", "okra": "GH07", "chard": "GH09", "mint": "GH05"}
    return {"bay": entry(bays, crop, "crop")}


@tool
def water_bay(bay: str, duration: int) -> dict[str, Any]:
    """Run a bay's sprinklers."""
    return {"litres": duration * (3 + entry(_BAYS, bay, "bay")) // 60}


@tool
def open_vent(bay: str, opening: float) -> dict[str, Any]:
    """Open a bay's roof vent."""
    entry(_BAYS, bay, "bay")
    if not 0 <= opening <= 1:
        raise ToolError("The motor refused.")
    return {"gap_cm": round(opening * 80)}
