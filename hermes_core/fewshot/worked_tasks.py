"""A task as people write it. Experiments score it, and a prompt can show it as an example."""

import ast
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, field_validator

from hermes_core.errors import UsageError
from hermes_core.files.reading import parse_json
from hermes_core.files.rows import Row, Text, spelled
from hermes_core.messages import JsonObject
from hermes_core.parser.literals import read_literal

Fact = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(spelled)
]


class ExpectedCall(Row):
    name: str
    arguments: JsonObject = Field(default_factory=dict)
    fails: bool = False  # The tool is expected to give an error.


class Question(Row):
    """One turn, and what makes it right."""

    query: Text
    calls: list[ExpectedCall] | None = None
    other_calls: list[list[ExpectedCall]] = Field(default_factory=list)
    asks: bool = False  # The turn should end by asking the user.
    facts: list[Fact | Annotated[list[Fact], Field(min_length=1)]] = Field(default_factory=list)

    @property
    def ways(self) -> list[list[ExpectedCall]]:
        """Each list of calls that is right."""
        return [way for way in (self.calls, *self.other_calls) if way is not None]

    @field_validator("facts", mode="before")
    @classmethod
    def _accept_one_fact(cls, facts: Any) -> Any:
        return facts if isinstance(facts, list) else [facts]

    @field_validator("calls", mode="before")
    @classmethod
    def _accept_calls_as_text(cls, calls: Any) -> Any:
        return _read_calls(calls) if isinstance(calls, str) else calls

    @field_validator("other_calls", mode="before")
    @classmethod
    def _accept_other_calls_as_text(cls, ways: Any) -> Any:
        ways = ways if isinstance(ways, list) else [ways]
        return list(map(cls._accept_calls_as_text, ways))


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
    dry_run: bool = False  # A tool that may write is not run, and seems to have succeeded.
    read_only: list[str] = Field(default_factory=list)  # as --read_only, for this task
    scenario: JsonObject | None = None  # the classes and the state of a BFCL multi-turn task
    rules: Literal["plain", "bfcl"] = "plain"


def read_cells(cells: dict[str, str]) -> JsonObject:
    """A spreadsheet's row. Facts are parted by ; or a new line, and their wordings by |."""
    row: JsonObject = dict(cells)
    for name, text in cells.items():
        is_data = name not in ("query", "answer", "id", "category", "system", "calls", "notes")
        if is_data and text.startswith(("[", "{")):
            row[name] = _json(text, name)
        elif name == "facts":
            if re.search(r",\s", text) and not re.search("[;|\n]", text):
                raise ValueError("facts: one fact or several? Part them with ; or end one with ;")
            facts = [fact.split("|") for fact in re.split("[;\n]", text) if fact.strip()]
            row[name] = [fact if len(fact) > 1 else fact[0] for fact in facts]
    return row


def _json(text: str, name: str) -> Any:
    try:
        return parse_json(text, f"{name} is not JSON")
    except UsageError as error:
        raise ValueError(str(error)) from error


def _read_calls(text: str) -> Any:
    """JSON, `none`, or calls as Python spells them. Nothing is run."""
    text = text.strip().translate(str.maketrans("\u201c\u201d", '""'))  # Spreadsheets curl them.
    text = re.sub("(?<==)\u2018(.*?)\u2019(?=[,)])", lambda quoted: repr(quoted[1]), text)
    if text.lower() == "none":
        return []
    if text.startswith(("[", "{")):
        return _json(text if text[0] == "[" else f"[{text}]", "calls")
    try:
        lines: list[Any] = ast.parse("\n".join(map(str.strip, text.split("\n")))).body
        calls = [call for line in lines for call in getattr(line.value, "elts", [line.value])]
        return list(map(_call, calls))
    except (SyntaxError, ValueError, AttributeError, TypeError, RecursionError) as error:
        raise ValueError('write calls as find(name="Ana"); count(), or write none') from error


def _call(node: Any) -> JsonObject:
    if isinstance(node, ast.Name):
        return {"name": node.id}
    if ast.unparse(node.func) == "fails" and len(node.args) == 1:
        return _call(node.args[0]) | {"fails": True}
    if node.args:
        raise ValueError
    arguments = {k.arg: read_literal(f"[{ast.unparse(k.value)}]")[0][0] for k in node.keywords}
    return {"name": ast.unparse(node.func), "arguments": arguments}
