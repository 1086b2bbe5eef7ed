"""Reading the almost-JSON that models write, repairing only what has exactly one reading."""

import ast
import json
import re
from typing import Any

from hermes_core.files.reading import RepeatedKeyError, without_conflicts
from hermes_core.files.wording import say
from hermes_core.limits import MAX_NESTING

STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_TOKEN = re.compile(rf"\s*+({STRING}|[\[\]{{}}(),:]|[\w.+-]++)", re.S)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_HYPHEN = "__hyphen__"  # A tool's name may have one, which Python would read as a minus.
_CLOSER_OF = {"{": "}", "[": "]", "(": ")"}


def read_literal(text: str, start: int = 0) -> tuple[Any, int]:
    """The JSON or Python object or list at `start`, and where it ends. Raises ValueError."""
    pieces: list[str] = []
    awaited: list[str] = []
    has_comma: list[bool] = []
    position = start
    while match := _TOKEN.match(text, position):
        token, position = match[1], match.end()
        if token in _CLOSER_OF:
            if len(awaited) == MAX_NESTING:
                raise ValueError(say("too_deep", limit=MAX_NESTING))
            awaited.append(_CLOSER_OF[token])
            has_comma.append(False)
            pieces.append(token.replace("(", "["))
        elif not awaited:
            raise ValueError(say("not_an_object"))
        elif token in _CLOSER_OF.values():
            is_tuple = has_comma.pop() or pieces[-1] == "["
            if token != awaited.pop() or (token == ")" and not is_tuple):
                raise ValueError(say("unexpected_token", token=token))
            if pieces[-1] == "," and pieces[-2] not in _CLOSER_OF:
                pieces.pop()
            pieces.append(token.replace(")", "]"))
            if not awaited:
                return load_strictly(" ".join(pieces)), position
        else:
            has_comma[-1] |= token == ","
            pieces.append(_as_json(token))
    raise ValueError(say("cut_short"))


def load_strictly(text: str) -> Any:
    """`json.loads`, refusing conflicting keys and values that cannot be written back."""
    try:
        value = json.loads(text, strict=False, object_pairs_hook=without_conflicts)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise ValueError(say("not_json", cause=error.msg)) from error
    except RepeatedKeyError as error:
        raise ValueError(say("repeated_key", key=error.key)) from error
    except RecursionError as error:
        raise ValueError(say("too_deep", limit=MAX_NESTING)) from error
    return value


def _as_json(token: str) -> str:
    if token[0] == '"':
        return re.sub(r"\\(.)", lambda escape: "'" if escape[1] == "'" else escape[0], token)
    if token[0] != "'":
        return _PYTHON_WORDS.get(token, token)
    # Python keeps the backslash of an escape it does not know, but warns; so double it here.
    source = re.sub(
        r"""(\\[\\'"abfnrtv0xuUN\n])|\\|[\r\n]""", lambda m: m[1] or repr(m[0])[1:-1], token
    )
    try:  # Python 3.11's own parser is not safe on several threads at once.
        return json.dumps(
            source[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
        )
    except UnicodeDecodeError as error:
        raise ValueError(say("broken_escape")) from error


def json_or_text(text: str) -> Any:
    """A result that came as text. JSON is shown as JSON, not as one long string."""
    try:
        return load_strictly(text) if text.lstrip().startswith(("{", "[")) else text
    except ValueError:
        return text


def python_calls(text: str) -> list[dict[str, Any]]:
    """Calls as Python spells them, such as `[find(name="Ana"), count()]`. Nothing is run."""
    text = re.sub(rf"({STRING})|(?<=\w)-(?=[A-Za-z_])", lambda found: found[1] or _HYPHEN, text)
    try:
        lines: list[Any] = ast.parse("\n".join(map(str.strip, text.split("\n")))).body
        calls = [call for line in lines for call in getattr(line.value, "elts", [line.value])]
        return list(map(_call, calls))
    except (SyntaxError, ValueError, AttributeError, TypeError, RecursionError) as error:
        raise ValueError('write calls as find(name="Ana"); count(), or write none') from error


def _call(node: Any) -> dict[str, Any]:
    if isinstance(node, ast.Name):
        return {"name": node.id.replace(_HYPHEN, "-")}
    if ast.unparse(node.func) == "fails" and len(node.args) == 1:
        return _call(node.args[0]) | {"fails": True}
    if node.args:
        raise ValueError
    arguments = {
        k.arg.replace(_HYPHEN, "-"): read_literal(f"[{ast.unparse(k.value)}]")[0][0]
        for k in node.keywords
    }
    return {"name": ast.unparse(node.func).replace(_HYPHEN, "-"), "arguments": arguments}
