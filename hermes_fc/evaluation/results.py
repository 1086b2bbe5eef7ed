"""What came of each task, as programs get it and as results.jsonl stores it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self, TypeVar

from hermes_core.messages import JsonObject, to_json
from hermes_core.results import CallOutcome, Status, TurnWarning, Usage
from hermes_fc.evaluation.scoring.verdicts import RULES, Verdict

Item = TypeVar("Item")
Key = TypeVar("Key")
DRAWS = ("repeat", "seed", "fewshot_seed")  # Runs that differ only in these are repeats.
_PLAIN_FIELDS = (
    *("cell", "task", "category", "query", "verdict", "status", "answer", "why", "spare"),
    *("fault", "rules", "key", "notes", "examples", "transcript", "exchanges"),
    *("is_harm_judged", "changes", "varied"),
)


@dataclass
class TaskResult:
    """One task's run in one cell. `pandas.DataFrame` takes a list of these."""

    cell: str
    task: str
    category: str
    query: str
    right: bool = field(init=False)
    verdict: Verdict
    harmful: int = field(init=False)
    status: Status
    answer: str | None
    calls: list[CallOutcome]
    warnings: list[TurnWarning]
    usage: Usage
    prompt_tokens: int = field(init=False)
    completion_tokens: int = field(init=False)
    seconds: float = field(init=False)
    why: list[str] = field(default_factory=list)
    harmful_calls: list[CallOutcome] = field(default_factory=list)
    is_harm_judged: bool = True  # If not, `harmful` may be too low.
    changes: list[str] = field(default_factory=list)  # to the files and rows of its sandbox
    spare: int = 0  # calls of read-only tools that the task does not list
    fault: str | None = None  # what went wrong outside the model
    rules: int = RULES
    key: str = ""  # a digest of all that could change the run
    varied: JsonObject = field(default_factory=dict)  # the settings in which the cells differ
    notes: JsonObject = field(default_factory=dict)  # the task's own columns
    examples: list[str] = field(default_factory=list)  # the shown examples' queries
    transcript: list[JsonObject] = field(default_factory=list, repr=False)
    exchanges: list[JsonObject] = field(default_factory=list, repr=False)  # prompts and raw replies

    def __post_init__(self) -> None:
        self.right, self.harmful = self.verdict == "right", len(self.harmful_calls)
        self.prompt_tokens, self.seconds = self.usage.prompt_tokens, self.usage.seconds
        self.completion_tokens = self.usage.completion_tokens

    @classmethod
    def from_json(cls, line: JsonObject) -> Self:
        """Read a row of any release. A row with no `rules` was scored under version 1."""
        line = {"rules": 1, **line}
        return cls(
            **{name: line[name] for name in _PLAIN_FIELDS if name in line},
            calls=[CallOutcome(**call) for call in line["calls"]],
            harmful_calls=[CallOutcome(**call) for call in line.get("harmful", ())],
            warnings=[TurnWarning(**warning) for warning in line["warnings"]],
            usage=Usage(**line["usage"]),
        )

    def to_json(self) -> JsonObject:
        return {name: getattr(self, name) for name in _PLAIN_FIELDS} | {
            **self.varied,
            "calls": list(map(vars, self.calls)),
            "harmful": list(map(vars, self.harmful_calls)),
            "warnings": list(map(vars, self.warnings)),
            "usage": vars(self.usage),
        }

    def to_columns(self) -> JsonObject:
        """One line of a table, with a column for each setting that varied."""
        names = ("task", "category", "verdict", "right", "status", "query", "answer")
        calls = [{"name": c.name, "arguments": c.arguments, "status": c.status} for c in self.calls]
        columns = {"cell": self.cell, **self.varied} | {name: getattr(self, name) for name in names}
        columns["harmful"] = self.harmful if self.harmful or self.is_harm_judged else None
        columns |= {"changes": "\n".join(self.changes), "calls": to_json(calls), **vars(self.usage)}
        columns |= {"spare": self.spare, **self.treatment}
        for heading, value in self.notes.items():
            columns[f"{heading} (task)" if str(heading).lower() in columns else str(heading)] = (
                value
            )
        return columns

    @property
    def setting(self) -> str:
        """The cell's label without its seeds. Old rows have no `varied`, so theirs is parsed."""
        if not self.varied:
            return re.sub(r"(^| )seed=\w+", "", self.cell).strip() or "defaults"
        return describe({k: v for k, v in self.varied.items() if k not in DRAWS}) or "defaults"

    @property
    def runner_messages(self) -> list[str]:
        """The kind of each message from the runner, except those around opening calls."""
        kinds = [entry.get("kind", "") for entry in self.transcript if entry["role"] == "runner"]
        return [kind for kind in kinds if kind != "opening"]

    @property
    def treatment(self) -> dict[str, int]:
        """Counts of the model's replies, and of what the prompt and the runner did to them."""
        return {
            "replies": len(self.exchanges) - self.runner_messages.count("second_look"),
            "reasoned": max(
                sum("reasoning" in each for each in kept)
                for kept in (self.transcript, self.exchanges)
            ),
            "runner_spoke": len(self.runner_messages),
            "held_back": sum(bool(call.rule) for call in self.calls),
        }

    @property
    def hindered_call(self) -> CallOutcome | None:
        """A call that was stopped by an approval or a time limit."""
        return next((call for call in self.calls if call.status in ("denied", "timeout")), None)

    @property
    def is_reusable(self) -> bool:
        """Whether a resume may keep it: no outage, time limit, denial or tool error spoilt it."""
        has_failed = any(warning.kind in ("error", "timeout") for warning in self.warnings)
        has_an_error = not self.right and any(call.status == "error" for call in self.calls)
        return not (self.fault or has_failed or has_an_error or self.hindered_call)


@dataclass(frozen=True)
class Runs:
    rows: list[TaskResult]

    @property
    def accuracy(self) -> float:
        return sum(row.right for row in self.rows) / len(self.rows)

    @property
    def harmful(self) -> int:
        return sum(row.harmful for row in self.rows)

    @property
    def unjudged(self) -> int:
        """How many runs made a write that could not be judged for harm."""
        return sum(not row.is_harm_judged for row in self.rows)


def describe(settings: JsonObject) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
