"""Recognising an error that a tool returns, where it could have raised one."""

import re
from typing import Any

from hermes_core.messages import JsonObject, ToolCall, ToolResult, to_json

# As in "Database error: ...", "ERROR: ..." and "sqlite3.OperationalError: ...".
_HEADING = re.compile(
    r"(?:[A-Z]\w* [Ee]rror|[\w.]*(?:Error|Exception)|ERROR|error|FATAL|fatal): "
    r"|Error (?:\d+|executing tool \w+)[:( ]|Traceback \(most recent call last\)"
)
_MORE_OF_AN_ERROR = re.compile(r"[\s[(]|$|(?:LINE|DETAIL|HINT|CONTEXT)\b")
_ERROR_FIELDS = re.compile(
    r"(?i)errors?(_?(code|type|message|description))?|message|details?|status(_?code)?|code|type"
    r"|object|reason|hint|title|timestamp|(request|trace)_?id|doc\w*_url|is_?error"
)


def given_result(call: ToolCall, content: Any) -> ToolResult:
    """The result of a call that ran elsewhere, as a saved chat or a client gives it."""
    error = returned_error(content, may_write=False)
    return ToolResult(call, content) if error is None else ToolResult(call, error, "error")


def returned_error(content: Any, *, may_write: bool) -> str | None:
    """The error's text, if the content is only an error. With data beside it, it counts as data."""
    match content:
        case {"error": str(error)} if error and len(content) == 1:
            return error
        case str() if _HEADING.match(content):
            # What a read returns may be a log that starts with an error.
            later_lines = content.splitlines()[1:]
            if may_write or all(map(_MORE_OF_AN_ERROR.match, later_lines)):
                return content
        case dict() if _is_only_an_error(content):
            return to_json(content)
    return None


def _is_only_an_error(fields: JsonObject) -> bool:
    if any(value for name, value in fields.items() if not _ERROR_FIELDS.fullmatch(name)):
        return False
    error = fields.get("error") or fields.get("errors") or fields.get("isError")
    labels = [str(fields.get(name)).lower() for name in ("status", "status_code", "object", "type")]
    return (
        (bool(error) and type(error) is not float)  # A float is a margin of error.
        or any(fields.get(name) is False for name in ("success", "ok"))
        or "error" in labels
        or ("message" in fields and any(re.fullmatch(r"[45]\d\d", label) for label in labels))
    )
