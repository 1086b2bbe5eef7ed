"""Running tasks and tools for `tune`, within the time and the runs that it may take."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hermes_core.events import Notice, ignore
from hermes_core.messages import JsonObject
from hermes_core.settings import ModelSettings, Settings
from hermes_core.tools.dispatch import Dispatcher
from hermes_core.tools.loading import select_tools
from hermes_fc.evaluation.experiment import Cell
from hermes_fc.evaluation.results import TaskResult
from hermes_fc.evaluation.runner import Runner
from hermes_fc.evaluation.tasks import Task
from prompter import Prompter


class OutOfTimeError(Exception):
    """The minutes are spent. Whatever the model was doing is broken off."""


class Allowance:
    """The minutes and the task runs that are left. The clock starts when this is made."""

    def __init__(self, minutes: float, most_runs: int | None = None) -> None:
        self._deadline, self._most_runs = time.monotonic() + 60 * minutes, most_runs
        self.runs, self._seconds = 0, 0.0
        self.limit_reached = ""  # the flag that last kept something from running

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def covers(self, runs: int) -> bool:
        """Whether so many runs fit, at the pace so far."""
        if self._most_runs and self.runs + runs > self._most_runs:
            self.limit_reached = "--budget"
            return False
        if runs * (self._seconds / max(self.runs, 1)) >= self.seconds_left:
            self.limit_reached = "--minutes"
            return False
        return True

    def spend(self, runs: int, seconds: float) -> None:
        self.runs, self._seconds = self.runs + runs, self._seconds + seconds

    def check(self, _: object = None) -> None:
        """A listener that stops the work at the first event past the deadline."""
        if self.seconds_left <= 0:
            self.limit_reached = "--minutes"
            raise OutOfTimeError


class Trials:
    """Runs tasks and tools for `tune`. `given` are the user's settings, which are not searched."""

    def __init__(
        self, runner: Runner, given: JsonObject, allowance: Allowance, teacher: str | None = None
    ) -> None:
        self.runner, self.given, self.allowance = runner, given, allowance
        self.settings = Settings.of(given | {"num_fewshot": 0})
        Prompter(self.settings)  # Validate the prompt files early.
        self.explorer = given  # the settings of the model that explores
        if teacher:
            name, _, url = teacher.rpartition("@")
            kept = {k: v for k, v in given.items() if k not in ModelSettings.model_fields}
            self.explorer = kept | {"base_url": url, "model_path": name or None}
        runner.on_event = allowance.check

    def run(self, cells: Sequence[Cell], tasks: Sequence[Task]) -> list[list[TaskResult]]:
        """Each cell's results, in the order of the tasks."""
        self.runner.backend(cells[0].settings).load()
        started = time.monotonic()
        results = self.runner.run(cells, tasks)
        self.allowance.spend(len(cells) * len(tasks), time.monotonic() - started)
        return [each.rows for each in results]

    @contextmanager
    def tools(self, task: Task) -> Iterator[Dispatcher]:
        """Fresh instances of the task's tools."""
        box, settings = self.runner.toolbox, self.settings
        with box.open(task, settings.read_only) as tools:
            chosen = select_tools([*tools.by_name.values()], settings.only_tools)
            by_name = {tool.name: tool for tool in chosen}
            yield Dispatcher(by_name, settings.max_result_chars, tools.consent, ignore)

    def notify(self, text: str, *, is_warning: bool = False) -> None:
        self.runner.emit(Notice(text, is_warning))
