"""Running a model's Python in pydantic-monty, an interpreter with no files or network."""

import re
import textwrap
from collections.abc import Collection

from hermes_core.errors import ToolError
from hermes_core.messages import JsonObject

MAX_SECONDS = 10.0
MAX_MEMORY_BYTES = 256 * 2**20
MAX_VALUE_SIZE = 1_000_000
_FENCED = re.compile(r"^[ \t]*```[\w]*[ \t]*\r?\n(.*?)```[ \t\r]*$", re.S | re.M)


def run_python(code_markdown: str) -> JsonObject:
    """What the code printed, and the value of its last expression."""
    import pydantic_monty as monty

    blocks = _FENCED.findall(code_markdown) or [code_markdown.strip("`")]
    code = "\n".join(map(textwrap.dedent, blocks))
    printed = monty.CollectString()
    limits: monty.ResourceLimits = {
        "max_feed_duration_secs": MAX_SECONDS,
        "max_total_sleep_secs": MAX_SECONDS,
        "max_memory": MAX_MEMORY_BYTES,
    }
    try:
        with (
            monty.Monty(request_timeout=3 * MAX_SECONDS) as pool,
            pool.checkout(limits=limits) as session,
        ):
            value = session.feed_run(code, print_callback=printed)
    except monty.MontyError as error:
        earlier = f" Printed before that: {printed.output}" if printed.output else ""
        raise ToolError(f"{error}.{earlier}") from error
    result = {"output": printed.output.rstrip("\n")} if printed.output else {}
    if _is_too_large(value):
        raise ToolError("The value is too large to show. Print a part of it.")
    if value is not None:
        result["value"] = value
    return result or {"output": "", "note": "Nothing was printed. Use print() to see a value."}


def _is_too_large(value: object) -> bool:
    """A list that holds one row many times is small in the sandbox, and huge when written out."""
    waiting, size = [value], 0
    while waiting and size <= MAX_VALUE_SIZE:
        item = waiting.pop()
        if isinstance(item, int):
            size += item.bit_length() // 8
        elif isinstance(item, Collection):
            size += len(item)
            if not isinstance(item, str | bytes) and size <= MAX_VALUE_SIZE:
                waiting += [*item, *item.values()] if isinstance(item, dict) else item
        else:
            waiting += getattr(item, "__dict__", {}).values()
    return size > MAX_VALUE_SIZE
