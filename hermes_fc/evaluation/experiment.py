"""What an experiment is: its data, and the grid of settings to try on it."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from hermes_core.errors import UsageError
from hermes_core.files.yaml_files import YamlFile
from hermes_core.record.database import IN_MEMORY
from hermes_core.settings import Settings
from hermes_fc.evaluation.tasks import SUITE_HALVES, Rows

_MAY_NAME_A_FILE = ("prompt", "fewshot_file", "profile", "chat_template", "model_path")


@dataclass(frozen=True)
class Cell:
    """One point of the grid. `varied` holds the settings in which the cells differ."""

    settings: Settings
    varied: dict[str, Any]

    @property
    def label(self) -> str:
        return describe(self.varied) or "defaults"


def describe(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


class Experiment(BaseModel):
    """Each of `cells` is tried at every point of `grid`."""

    model_config = ConfigDict(extra="forbid")

    data: list[str] = Field(list(SUITE_HALVES), min_length=1)
    tools: Path | None = None
    rows: Rows = "all"
    limit: int | None = Field(None, ge=1)
    grid: dict[str, Any] = {}
    cells: list[dict[str, Any]] = Field([{}], min_length=1)

    @field_validator("data", mode="before")
    @classmethod
    def _accept_one_file(cls, value: Any) -> Any:
        return _as_list(value)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Paths in the file are relative to it."""

        def beside(name: Any) -> Any:
            is_there = isinstance(name, str) and (path.parent / name).exists()
            return str(path.parent / name) if is_there else name

        found = YamlFile(path, cls).value
        found.data = [
            name if name in SUITE_HALVES else str(path.parent / name) for name in found.data
        ]
        found.tools = found.tools and path.parent / found.tools
        for name in _MAY_NAME_A_FILE:
            if name in found.grid:
                found.grid[name] = list(map(beside, _as_list(found.grid[name])))
            for cell in (cell for cell in found.cells if name in cell):
                cell[name] = beside(cell[name])
        return found

    def all_cells(self) -> list[Cell]:
        axes = {name: _as_list(values) for name, values in self.grid.items()}
        if empty := [name for name, values in axes.items() if not values]:
            raise UsageError(f"the grid has no values for {empty[0]}")
        points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        chosen = [point | cell for cell in self.cells for point in points]
        cells: dict[Settings, Cell] = {}
        for given in chosen:
            settings = Settings.of({"db": IN_MEMORY} | given)
            values = settings.model_dump(mode="json")
            varied = [name for name in given if any(c.get(name) != given[name] for c in chosen)]
            cells.setdefault(settings, Cell(settings, {name: values[name] for name in varied}))
        return list(cells.values())


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
