"""Tasks, and reading them from the user's YAML or JSONL or from BFCL's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from hermes_core.errors import UsageError, describe_validation
from hermes_core.files.reading import read_json_lines
from hermes_core.files.yaml_files import YamlFile
from hermes_core.loop.turn import check_query
from hermes_core.messages import JsonObject
from hermes_core.tools.loading import read_tool_schemas
from hermes_core.tools.schemas import check_schema
from hermes_fc.evaluation import bfcl

Rows = Literal["all", "even", "odd"]
SUITE = Path(__file__).with_name("suite")
SUITE_HALVES = ("tuning", "reporting")


class ExpectedCall(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    arguments: JsonObject = {}


class Task(BaseModel):
    """With schemas for `tools` there is nothing to run, so only the first reply is scored."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str = ""
    category: str = ""
    query: str
    tools: Path | list[JsonObject] | None = None
    calls: list[ExpectedCall] | None = None
    facts: list[str | list[str]] = []
    json_schema: str | JsonObject | None = Field(None, alias="schema")
    rules: Literal["plain", "bfcl"] = "plain"

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        try:
            check_query(self.query)
            if isinstance(self.tools, list):
                self.tools = read_tool_schemas(self.tools)
            if isinstance(self.json_schema, dict):
                check_schema(self.json_schema, "schema")
        except UsageError as error:
            raise ValueError(str(error)) from error
        if self.calls is None and not self.facts and self.json_schema is None:
            raise ValueError("a task needs calls, facts or a schema to be scored by")
        if isinstance(self.tools, list) and self.calls and self.facts:
            raise ValueError("facts after calls need tools that run: name a Python file in tools")
        return self


def load_tasks(sources: Sequence[str], rows: Rows, limit: int | None) -> list[Task]:
    """Of each file, the chosen rows, thinned evenly to the limit."""
    tasks: dict[str, Task] = {}
    for source in sources:
        found = _read(SUITE / f"{source}.yml" if source in SUITE_HALVES else Path(source))
        found = found if rows == "all" else found[rows == "odd" :: 2]
        if limit and limit < len(found):
            found = [found[(2 * n + 1) * len(found) // (2 * limit)] for n in range(limit)]
        if not found:
            raise UsageError(f"{source} has no tasks to run")
        for task in found:
            if source in SUITE_HALVES:
                task.tools = SUITE / "tools.py"
            if tasks.setdefault(task.id, task) is not task:
                raise UsageError(f"{source}: two tasks have the id {task.id}")
    return list(tasks.values())


def _read(path: Path) -> list[Task]:
    if bfcl.is_bfcl_file(path):
        tasks = _validated(path, bfcl.read_rows(path))
    elif path.suffix.lower() == ".jsonl":
        tasks = _validated(path, read_json_lines(path))
    else:
        tasks = YamlFile(path, list[Task]).value
    for number, task in enumerate(tasks):
        task.id = task.id or f"{path.stem}_{number}"
        if isinstance(task.tools, Path):
            task.tools = path.parent / task.tools
        if isinstance(task.json_schema, str):
            task.json_schema = str(path.parent / task.json_schema)
    return tasks


def _validated(path: Path, lines: dict[int, Any]) -> list[Task]:
    tasks = []
    for number, row in lines.items():
        try:
            tasks.append(Task.model_validate(row))
        except ValidationError as error:
            raise UsageError(f"{path}, line {number}: {describe_validation(error)}") from error
    return tasks
