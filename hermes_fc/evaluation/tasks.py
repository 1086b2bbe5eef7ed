"""Tasks that can be scored, and reading them from the user's files or from BFCL's."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from hermes_core.errors import UsageError
from hermes_core.fewshot.worked_tasks import Question, WrittenTask, read_cells
from hermes_core.files.reading import split_model_name
from hermes_core.files.rows import read_rows, validated
from hermes_core.files.tables import is_table
from hermes_core.loop.turn import check_query
from hermes_core.messages import JsonObject
from hermes_core.tools.loading import read_tool_schemas
from hermes_core.tools.schemas import read_schema_data
from hermes_core.wire.transcripts import read_history
from hermes_fc.evaluation import bfcl, bfcl_multi_turn

RowChoice = Literal["all", "even", "odd"]
TaskKey = tuple[str, str]
SUITE = Path(__file__).with_name("suite")
SUITE_HALVES = ("tuning", "reporting")
SHIPPED = (*SUITE_HALVES, "train", "test")


class Task(WrittenTask):
    """A task that can be scored. If `tools` are schemas, only the first reply is scored."""

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        try:
            for turn in self.turns:
                check_query(turn.query)
            read_history(self.history)
            if isinstance(self.tools, list):
                self.tools = read_tool_schemas(self.tools)
            if isinstance(self.json_schema, dict):
                self.json_schema = read_schema_data(self.json_schema, "schema")
        except UsageError as error:
            raise ValueError(str(error)) from error
        if isinstance(self.tools, list) and (self.then or (self.calls and self.facts)):
            raise ValueError(
                "`then`, and `facts` after `calls`, need tools that run: name a file in `tools`"
            )
        if self.has_state and (self.dry_run or not self.runs_tools):
            raise ValueError(
                "after and solution need tools that really run: no dry_run, schemas or JSON"
            )
        solved = [turn.solution is not None for turn in self.turns]
        if solved != sorted(solved, reverse=True):
            raise ValueError("a turn with a solution needs one for each turn before it")
        if self.then and self.is_json:
            raise ValueError("a JSON task has one turn")
        return self

    @property
    def key(self) -> TaskKey:
        """The id and the query, since two experiments may give one id to different queries."""
        return self.id, self.query

    @property
    def is_json(self) -> bool:
        return self.json_schema is not None or self.expected is not None

    @property
    def runs_tools(self) -> bool:
        return not (self.is_json or isinstance(self.tools, list))

    @property
    def has_state(self) -> bool:
        """Whether it is scored by the state that a run leaves."""
        return any(turn.after or turn.solution is not None for turn in self.turns)

    @property
    def turns(self) -> list[Question]:
        return [self, *self.then]

    @property
    def tool_files(self) -> tuple[Path, ...]:
        """Where its tools are, if they run."""
        if self.is_json or not isinstance(self.tools, Path | tuple):
            return ()
        return self.tools if isinstance(self.tools, tuple) else (self.tools,)

    def asks_for_twice(self, tool: str) -> bool:
        """Whether a turn expects one call of the tool twice, so its user would approve that."""
        ways = [way for turn in self.turns for way in (*turn.ways, turn.solution or [])]
        is_repeated = any(call.name == tool and way.count(call) > 1 for way in ways for call in way)
        return is_repeated or bool(self.scenario)  # BFCL's tasks list their calls elsewhere.

    def as_json(self) -> JsonObject:
        return self.model_dump(mode="json", by_alias=True)

    def use_tools(self, files: Sequence[Path]) -> None:
        self.tools = files[0] if len(files) == 1 else tuple(files)

    def rename_files(self, rename: Callable[[Path], Path]) -> None:
        if self.tool_files:
            self.use_tools(list(map(rename, self.tool_files)))
        if isinstance(self.json_schema, str):
            self.json_schema = str(rename(Path(self.json_schema)))
        self.scorer = self.scorer and str(rename(Path(self.scorer)))
        self.sandbox = list(map(rename, self.sandbox))

    @property
    def files(self) -> list[Path]:
        """The files that its outcome depends on."""
        named = [name for name in (self.json_schema, self.scorer) if isinstance(name, str)]
        return [*self.tool_files, *(split_model_name(name)[0] for name in named)]


def shipped_file(name: Any) -> Any:
    """The file of the shipped suite of this name. Any other name is left as it is."""
    return str(SUITE / f"{name}.yml") if name in SHIPPED else name


def load_tasks(sources: Sequence[str], rows: RowChoice, limit: int | None) -> list[Task]:
    """Of each file, the chosen rows, thinned evenly to the limit."""
    tasks: dict[str, Task] = {}
    for source in sources:
        found = _read(Path(shipped_file(source)))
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


def given_tasks(rows: Sequence[JsonObject | Task]) -> list[Task]:
    """Validated copies of the tasks that a program gives."""
    tasks = validated("task", dict(enumerate(deepcopy(rows))), Task)
    for number, task in enumerate(tasks):
        task.id = task.id or f"task_{number}"
    if not tasks or len({task.id for task in tasks}) < len(tasks):
        raise UsageError("give at least one task, and no two with the same id")
    return tasks


def _read(path: Path) -> list[Task]:
    if not is_table(path) and bfcl.is_bfcl_file(path):
        tasks = validated(f"{path}, line", bfcl.read_rows(path, bfcl_multi_turn.as_task), Task)
    else:
        tasks = read_rows(path, Task, read_cells)
    for number, task in enumerate(tasks):
        task.id = task.id or f"{path.stem}_{number}"
        task.rename_files(path.parent.joinpath)
    return tasks
