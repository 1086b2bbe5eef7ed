"""Two small tools, and a turn of a scripted model with them."""

from scripted import Scripted

from functioncall import Agent
from hermes_core import ToolError, tool


@tool(read_only=True)
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool(read_only=True)
def fail(why: str) -> None:
    """Fail."""
    raise ToolError(why)


def run(*replies, query="Add 7 and 5.", **options):
    backend = Scripted(*replies)
    return Agent(tools=[add, fail], backend=backend, **options).run(query), backend


def kinds(result):
    return [warning.kind for warning in result.warnings]


def modes(backend):
    return [request.constraint.mode for request in backend.requests]
