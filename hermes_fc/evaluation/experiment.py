"""What an experiment is: its data, and the grid of settings to try on it."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from functioncall import DEFAULT_TOOLS
from hermes_core.errors import UsageError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.files.config import (
    FILE_SETTINGS,
    beside,
    config_sandbox,
    config_schema,
    config_tools,
    with_config,
)
from hermes_core.files.reading import parse_json, read_text
from hermes_core.files.yaml_files import YamlFile
from hermes_core.messages import JsonObject
from hermes_core.record.database import IN_MEMORY
from hermes_core.settings import RETIRED, ModelSettings, Settings
from hermes_core.tools.loading import as_list
from hermes_fc.evaluation.manifest import Manifest
from hermes_fc.evaluation.results import describe
from hermes_fc.evaluation.tasks import (
    SHIPPED,
    SUITE_HALVES,
    RowChoice,
    Task,
    load_tasks,
    shipped_file,
)
from prompter import Examples

_MODEL = ("model_path", "base_url")
_MAY_BE_NONE = ("config", "adapter", "fewshot_file")  # so that a sweep can leave them out


@dataclass(frozen=True)
class Cell:
    """One point of the grid. `varied` holds the settings in which the cells differ."""

    settings: Settings
    varied: dict[str, Any]
    examples: Examples | None = None

    @classmethod
    def of(cls, given: JsonObject, examples: Examples) -> Self:
        return cls(Settings.of({"db": IN_MEMORY} | given), {}, examples)

    @property
    def label(self) -> str:
        return describe(self.varied) or "defaults"

    @property
    def is_random(self) -> bool:
        """Whether other seeds can change its runs."""
        settings = self.settings
        is_drawn = "random" in (settings.fewshot_select, settings.fewshot_order)
        return settings.temperature > 0 or (is_drawn and settings.num_fewshot != 0)

    def repeat(self, number: int, offset: int) -> Self:
        """The same cell, with `offset` added to its seeds."""
        settings = self.settings
        seeds = {"fewshot_seed": settings.example_seed + offset}
        if settings.temperature:
            seeds["seed"] = (settings.seed or 0) + offset
        varied = self.varied | {"repeat": number} | seeds
        return replace(self, settings=settings.model_copy(update=seeds), varied=varied)


class Experiment(BaseModel):
    """An experiment file. Each of `cells` is tried at every point of `grid`."""

    model_config = ConfigDict(extra="forbid")

    data: Annotated[list[str], BeforeValidator(as_list)] = Field(list(SUITE_HALVES), min_length=1)
    tools: Annotated[list[Path], BeforeValidator(as_list)] = []
    json_schema: str | None = Field(None, alias="schema")
    scorer: str | None = None
    sandbox: Annotated[list[Path], BeforeValidator(as_list)] = []
    in_place: bool = False
    rows: RowChoice = "all"
    limit: int | None = Field(None, ge=1)
    repeats: int = Field(1, ge=1)
    grid: dict[str, Any] = {}
    cells: list[dict[str, Any]] = Field([{}], min_length=1)
    _tasks: list[Task] | None = None  # of a finished run, in place of `data`
    _varied: dict[Settings, JsonObject] = {}  # what labelled that run's cells

    @classmethod
    def read(cls, path: Path, emit: Listener) -> Self:
        """Read an experiment file or a run's experiment.json. Paths are relative to the file."""
        written = parse_json(read_text(path), path) if path.suffix == ".json" else None
        if isinstance(written, dict) and "format" in written:
            return cls._from_manifest(Manifest.read(path, written, emit), emit)
        found = YamlFile(path, cls).value
        found.grid, *found.cells = (
            _without_retired(each, emit) for each in (found.grid, *found.cells)
        )
        found.data = [name if name in SHIPPED else str(path.parent / name) for name in found.data]
        found.tools = [path.parent / file for file in found.tools]
        found.sandbox = [path.parent / name for name in found.sandbox]
        found.json_schema = found.json_schema and str(path.parent / found.json_schema)
        found.scorer = found.scorer and str(path.parent / found.scorer)
        for name in ("config", *FILE_SETTINGS):
            if name in found.grid:
                found.grid[name] = [beside(path, each) for each in _axis(found.grid[name])]
            for cell in (cell for cell in found.cells if name in cell):
                cell[name] = beside(path, cell[name])
        return found

    @classmethod
    def _from_manifest(cls, manifest: Manifest, emit: Listener) -> Self:
        cells = [
            _without_retired(cell["settings"], emit) | {"db": IN_MEMORY} for cell in manifest.cells
        ]
        found = cls(cells=cells)
        found._tasks = manifest.tasks
        for settings, cell in zip(cells, manifest.cells, strict=True):
            if "varied" in cell:
                found._varied[Settings.of(settings)] = _without_retired(cell["varied"], ignore)
        return found

    def overridden(self, flags: dict[str, Any], grid: dict[str, Any]) -> Self:
        names = ("data", "tools", "scorer", "sandbox", "in_place", "rows", "limit", "repeats")
        given = {name: flags.get(name) for name in names}
        given["json_schema"] = flags["schema"]
        for_tasks = [name for name in ("tools", "schema", "rows", "limit") if flags[name]]
        if self._tasks and for_tasks and not flags["data"]:
            raise UsageError(f"a finished run's tasks are fixed: --{for_tasks[0]} needs --data too")
        changed = self.model_copy(update={name: value for name, value in given.items() if value})
        changed.grid = self.grid | grid
        changed.cells = [{k: v for k, v in cell.items() if k not in grid} for cell in self.cells]
        changed._tasks = None if flags["data"] else self._tasks
        return changed

    def all_tasks(self, given: list[Task] | None = None, *, has_tools: bool = False) -> list[Task]:
        """The tasks, from `given` or `data`. With `has_tools`, a program brings the tools."""
        configs = {str(point["config"]) for point in self._points() if point.get("config")}
        agreed = cache(partial(_named_by_all, configs))
        tasks = given or self._tasks or load_tasks(self.data, self.rows, self.limit)
        shared = self.sandbox or [path for each in sorted(configs) for path in config_sandbox(each)]
        for task in tasks:
            task.scorer = task.scorer or self.scorer
            if task.json_schema is None and task.calls is None and task.tools is None:
                task.json_schema = self.json_schema or agreed(config_schema, "schema")
            task.sandbox = list(dict.fromkeys([*task.sandbox, *shared]))
            needs_tools = task.tools is None and not (task.is_json or task.scenario)
            if needs_tools and (self.tools or not has_tools):
                task.use_tools(self.tools or agreed(config_tools, "tools") or [DEFAULT_TOOLS])
        return tasks

    def all_cells(self) -> list[Cell]:
        chosen, cells = self._points(), dict[Settings, Cell]()
        resolved = _on_one_model(chosen)
        models = [name for name in _MODEL if len({str(each.get(name)) for each in resolved}) > 1]
        for given, whole in zip(chosen, resolved, strict=True):
            settings = Settings.of({"db": IN_MEMORY} | whole)
            values = {"config": given.get("config"), **settings.model_dump(mode="json")}
            varied = [name for name in given if any(c.get(name) != given[name] for c in chosen)]
            varied += [name for name in models if "config" in varied]
            cells.setdefault(settings, Cell(settings, {name: values[name] for name in varied}))
        if cells.keys() == self._varied.keys():
            cells = {settings: Cell(settings, varied) for settings, varied in self._varied.items()}
        if self.repeats == 1:
            return list(cells.values())
        cells = {key: cell for key, cell in cells.items() if cell.varied.get("repeat", 1) == 1}
        # The steps are wide enough that no repeat gets a seed of another cell.
        seeds = [seed or 0 for each in cells for seed in (each.seed, each.fewshot_seed)]
        step = max(seeds) - min(seeds) + 1
        return [
            cell.repeat(n + 1, n * step) for cell in cells.values() for n in range(self.repeats)
        ]

    def _points(self) -> list[dict[str, Any]]:
        axes = {name: [v] if name == "read_only" else _axis(v) for name, v in self.grid.items()}
        if empty := [name for name, values in axes.items() if not values]:
            raise UsageError(f"the grid has no values for {empty[0]}")
        for name in axes.keys() & _MAY_BE_NONE:
            axes[name] = [None if value == "none" else value for value in axes[name]]
        if "fewshot_file" in axes:
            axes["fewshot_file"] = [shipped_file(name) for name in axes["fewshot_file"]]
        points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        return [point | cell for cell in self.cells for point in points]


def _without_retired(settings: JsonObject, emit: Listener) -> JsonObject:
    """Stored settings, without those that no longer exist."""
    for name in RETIRED & settings.keys():
        if settings[name]:
            emit(Notice(f"the setting {name} no longer exists, and is left out", is_warning=True))
    return {name: value for name, value in settings.items() if name not in RETIRED}


def _on_one_model(points: list[JsonObject]) -> list[JsonObject]:
    """Each point with its config. One whose config names no model takes that of the others."""
    stored = [with_config({"config": point.get("config")}) for point in points]
    models = [{k: v for k, v in each.items() if k in ModelSettings.model_fields} for each in stored]
    named = [model for model in models if model.keys() & _MODEL]
    resolved = []
    for point, model in zip(points, models, strict=True):
        choices = [with_config(point)]
        if named and not model.keys() & _MODEL:
            choices = [Settings.overridden(each, choices[0]) for each in named]
        if any(choice != choices[0] for choice in choices):
            raise UsageError("the configs name different models: choose one by --model_path")
        resolved.append(choices[0])
    return resolved


def _named_by_all(configs: Collection[str], read: Callable[[str], Any], key: str) -> Any:
    """The files that the configs name under `key`. They must agree, as cells share their tasks."""
    named = list(filter(None, map(read, sorted(configs))))
    if len({tuple(map(os.path.realpath, as_list(files))) for files in named}) > 1:
        raise UsageError(f"the configs differ in their {key}: choose by --{key}")
    return next(iter(named), None)


def _axis(value: Any) -> list[Any]:
    """The values that a grid gives a setting. None is one of them."""
    return value if isinstance(value, list) else [value]
