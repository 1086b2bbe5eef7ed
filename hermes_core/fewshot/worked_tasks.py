"""A task as people write it. Experiments score it, and a prompt can show it as an example."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, field_validator

from hermes_core.errors import UsageError
from hermes_core.fewshot.examples import Example
from hermes_core.files.reading import parse_json
from hermes_core.files.rows import Row, Text, spelled
from hermes_core.messages import JsonObject
from hermes_core.parser.literals import python_calls

_CHANGE_A_RUN = [
    "query",
    "calls",
    "other_calls",
    "facts",
    "expected",
    "asks",
    "dry_run",
    "read_only",
]
_TELLING_WORDS = {"calls": "calls", "facts": "facts", "expected": "facts"}  # in a heading
Fact = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(spelled)
]


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


class ExpectedCall(Row):
    name: str
    arguments: JsonObject = Field(default_factory=dict)
    fails: bool = False  # The tool is expected to give an error.


Facts = Annotated[
    list[Fact | Annotated[list[Fact], Field(min_length=1)]],
    BeforeValidator(_listed),
]


class StateCheck(ExpectedCall):
    """A read-only call that is run once the turn has ended, and what its result must state."""

    facts: Facts = Field(default_factory=list)
    absent: Facts = Field(default_factory=list)  # what its result must not mention

    @property
    def is_bare(self) -> bool:
        """Whether it says nothing of its result, which must then be as after the solution."""
        return not (self.facts or self.absent or self.fails)


class Question(Row):
    """One turn, and what makes it right."""

    query: Text
    calls: list[ExpectedCall] | None = None
    other_calls: list[list[ExpectedCall]] = Field(default_factory=list)
    asks: bool = False  # The turn should end by asking the user.
    facts: Facts = Field(default_factory=list)
    after: list[StateCheck] = Field(default_factory=list)
    solution: list[ExpectedCall] | None = None  # the calls of one right way

    @property
    def example_calls(self) -> list[ExpectedCall] | None:
        return self.solution if self.calls is None else self.calls

    @property
    def ways(self) -> list[list[ExpectedCall]]:
        """Each list of calls that is right."""
        return [way for way in (self.calls, *self.other_calls) if way is not None]

    @field_validator("calls", "solution", "after", mode="before")
    @classmethod
    def _accept_calls_as_text(cls, calls: Any) -> Any:
        return read_calls(calls) if isinstance(calls, str) else calls

    @field_validator("other_calls", mode="before")
    @classmethod
    def _accept_other_calls_as_text(cls, ways: Any) -> Any:
        return list(map(cls._accept_calls_as_text, _listed(ways)))


class WrittenTask(Question):
    id: Text = ""
    category: Text = ""
    system: str = ""
    history: list[JsonObject] = Field(default_factory=list)  # OpenAI messages before the query
    tools: Path | list[JsonObject] | tuple[Path, ...] | None = None
    json_schema: str | JsonObject | None = Field(None, alias="schema")
    expected: Any = None
    answer: Text | None = None  # for an example to show; it is not scored
    notes: Any = Field(None, exclude=True)  # the author's own
    then: list[Question] = Field(default_factory=list)
    scorer: str | None = None
    sandbox: Annotated[list[Path], BeforeValidator(_listed)] = Field(default_factory=list)
    exact_calls: bool = False  # Even a look-up that is not listed fails the task.
    dry_run: bool = False  # A tool that may write is not run, and seems to have succeeded.
    read_only: list[str] = Field(default_factory=list)  # as --read_only, for this task
    scenario: JsonObject | None = None  # the classes and the state of a BFCL multi-turn task
    rules: Literal["plain", "bfcl"] = "plain"

    @property
    def own_columns(self) -> JsonObject:
        """The author's notes, to be given back beside the results."""
        if isinstance(self.notes, dict) or self.notes is None:
            return self.notes or {}
        return {"notes": self.notes}


def read_cells(cells: dict[str, str]) -> JsonObject:
    """A spreadsheet's row. Facts are separated by ; or a new line, and their wordings by |."""
    own = {heading: text for heading, text in cells.items() if _is_the_authors(heading)}
    cells = {_key(heading): text for heading, text in cells.items() if text and heading not in own}
    if "query" not in cells and {text.lower() for text in cells.values()} <= {"false"}:
        return {}  # It has only remarks, or boxes that are not ticked.
    row: JsonObject = {**cells, "notes": own or None}
    for name, text in cells.items():
        is_data = name not in ("query", "answer", "id", "category", "system", "calls", "solution")
        if is_data and text.startswith(("[", "{")):
            row[name] = _json(text, name)
        elif name == "read_only":
            row[name] = re.findall(r"[^\s;,]+", text)
        elif name == "facts":
            if re.search(r",\s", text) and not re.search("[;|\n]", text):
                raise ValueError("facts: one fact or several? Put ; after each fact")
            facts = [fact.split("|") for fact in re.split("[;\n]", text) if fact.strip()]
            row[name] = [fact if len(fact) > 1 else fact[0] for fact in facts]
    return row


def _key(heading: str) -> str:
    return re.sub("[ -]", "_", heading.lower())


def _is_the_authors(heading: str) -> bool:
    """Whether a column is the author's own. One that looks like a misspelt key is refused."""
    fields = WrittenTask.model_fields | Example.model_fields
    keys = {field.alias or name for name, field in fields.items()} | {"messages", "conversations"}
    if _key(heading) in keys:
        return _key(heading) == "notes"
    words = _key(heading).split("_")
    meant = [key for word, key in _TELLING_WORDS.items() if word in words]
    if meant := meant or get_close_matches(_key(heading), _CHANGE_A_RUN, cutoff=0.79):
        fix = "Rename it to that, or else to something less alike"
        raise ValueError(f"{heading}: is this {meant[0]}? {fix}")
    return True


def _json(text: str, name: str) -> Any:
    try:
        return parse_json(text, f"{name} is not JSON")
    except UsageError as error:
        raise ValueError(str(error)) from error


def read_calls(text: str) -> Any:
    """JSON, `none`, or calls as Python spells them. Nothing is run."""
    text = re.sub("[\u201c\u201d\u201e]", '"', text.strip())  # Spreadsheets curl quotes.
    text = re.sub("(?<=[=[, ])\u2018(.*?)\u2019(?=[],)])", lambda quoted: repr(quoted[1]), text)
    if text.lower() == "none":
        return []
    if re.match(r"\[\s*[]{]|\{", text):
        return _json(text if text[0] == "[" else f"[{text}]", "calls")
    return python_calls(text)
