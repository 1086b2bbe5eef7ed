"""The Berkeley Function Calling Leaderboard: its single-turn files, and how it matches a call."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.files.reading import read_json_lines, read_text
from hermes_core.messages import JsonObject
from hermes_core.tools.schemas import map_schema

MAY_BE_LEFT_OUT = ""
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_PYTHON_TYPES: dict[str, type] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "array": list,
    "object": dict,
}


def is_bfcl_file(path: Path) -> bool:
    """Whether it is one of BFCL's files, which are JSON Lines though they are named .json."""
    first_line = read_text(path).lstrip().partition("\n")[0]
    return (
        first_line.startswith("{")
        and '"question"' in first_line
        and bool(re.search('"function"|"involved_classes"', first_line))
    )


def read_rows(
    path: Path, as_multi_turn: Callable[[JsonObject, Any], JsonObject]
) -> dict[int, JsonObject]:
    """Each row in the shape of a task, by line number."""
    rows, answers = {}, _read_answers(path)
    for number, row in read_json_lines(path).items():
        try:
            is_multi_turn = "involved_classes" in row
            rows[number] = (
                as_multi_turn(row, answers[row["id"]]) if is_multi_turn else _as_task(row, answers)
            )
        except (KeyError, TypeError, ValueError, AttributeError, SyntaxError) as error:
            raise UsageError(
                f"{path}, line {number}: not a BFCL row with an answer ({error!r})"
            ) from error
    return rows


def arguments_match(given: JsonObject, accepted: JsonObject, parameters: JsonObject) -> bool:
    """Whether BFCL accepts the arguments. `accepted` lists the values that each may have."""
    properties = parameters.get("properties", {})
    may_be_absent = {name for name, values in accepted.items() if MAY_BE_LEFT_OUT in values}
    needed = (accepted.keys() - may_be_absent) | set(parameters.get("required", ()))
    return needed <= given.keys() <= accepted.keys() & properties.keys() and all(
        _value_matches(value, accepted[name], properties[name]) for name, value in given.items()
    )


def _read_answers(path: Path) -> dict[str, Any]:
    if "relevance" in path.name:
        return {}
    answers = path.parent / "possible_answer" / path.name
    try:
        return {row["id"]: row["ground_truth"] for row in read_json_lines(answers).values()}
    except (KeyError, TypeError) as error:
        raise UsageError(f"{answers}: each line needs an id and a ground_truth") from error


def as_json_schema(schema: JsonObject) -> Any:
    def with_json_type(node: JsonObject) -> JsonObject:
        kind = node.get("type")
        return node | {"type": _JSON_TYPES.get(kind, kind)} if isinstance(kind, str) else node

    return map_schema(schema, with_json_type)


def _as_task(row: JsonObject, answers: dict[str, Any]) -> JsonObject:
    (messages,) = row["question"]
    *history, last = [message for message in messages if message["role"] != "system"]
    if last["role"] != "user":
        raise ValueError("its last message is not the user's")
    expected = [] if "relevance" in row["id"] else answers[row["id"]]
    calls = [{"name": name, "arguments": a} for call in expected for name, a in call.items()]
    return {
        "id": row["id"],
        "category": row["id"].rpartition("_")[0],
        "system": "\n\n".join(m["content"] for m in messages if m["role"] == "system"),
        "history": history,
        "query": last["content"],
        "tools": [
            function | {"parameters": as_json_schema(function["parameters"])}
            for function in row["function"]
        ],
        "calls": None if "_relevance" in row["id"] else calls,
        "rules": "bfcl",
    }


def _value_matches(value: Any, accepted: list[Any], schema: JsonObject) -> bool:
    declared = _PYTHON_TYPES.get(schema.get("type", ""))
    if declared is float and type(value) is int:
        value = float(value)
    if not _has_type(value, accepted, declared):
        return False
    if _type_of(accepted) not in (None, declared):  # The answer is a variable's name, say.
        return value in accepted
    if isinstance(value, dict):
        return any(_object_matches(value, option) for option in accepted)
    if not isinstance(value, list):
        return _plain(value) in map(_plain, accepted)
    item_type = _PYTHON_TYPES.get(schema.get("items", {}).get("type", ""))
    if item_type and not any(
        not isinstance(option, list) or all(_has_type(item, option, item_type) for item in value)
        for option in accepted
    ):
        return False
    same = _object_matches if item_type is dict else lambda a, b: _plain(a) == _plain(b)
    return any(len(value) == len(option) and all(map(same, value, option)) for option in accepted)


def _type_of(accepted: list[Any]) -> type | None:
    return next((type(value) for value in accepted if value != MAY_BE_LEFT_OUT), None)


def _has_type(value: Any, accepted: list[Any], declared: type | None) -> bool:
    return type(value) in (declared, _type_of(accepted))


def _object_matches(given: Any, accepted: Any) -> bool:
    if not (isinstance(given, dict) and isinstance(accepted, dict)):
        return False
    return given.keys() <= accepted.keys() and all(
        _plain(given[key]) in map(_plain, values) if key in given else MAY_BE_LEFT_OUT in values
        for key, values in accepted.items()
    )


def _plain(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return re.sub(r"[ ,./\-_*^]", "", value).lower().replace("'", '"')
