"""Schemas from functions, and the shipped tools that are not about markets."""

import enum
import socket
from http.server import BaseHTTPRequestHandler
from typing import Literal

import pytest
from pydantic import BaseModel

import functions
from functions import convert_to_openai_tool, get_openai_tools, tool
from hermes_core import ToolError
from hermes_core.errors import UsageError
from hermes_core.files.reading import import_file
from hermes_core.tools.builtin import sandbox, web
from hermes_core.tools.loading import select_tools
from hermes_core.tools.sources import as_tool


class Seat(enum.Enum):
    AISLE = "aisle"
    WINDOW = "window"


class Traveller(BaseModel):
    title: str
    age: int


def book(
    who: list[Traveller], seat: Seat, meal: Literal["fish", "veg"] | None = None, copy: int = 1
):
    """Book a trip.

    Args:
    who: The travellers.
    seat (Seat): Where to sit.
    """


def test_the_schema_comes_from_hints_and_docstring():
    function = convert_to_openai_tool(book)["function"]
    parameters = function["parameters"]
    assert (function["name"], function["description"]) == ("book", "Book a trip.")
    assert parameters["required"] == ["who", "seat"]
    assert parameters["properties"] == {
        "who": {
            "type": "array",
            "items": {"$ref": "#/$defs/Traveller"},
            "description": "The travellers.",
        },
        "seat": {"$ref": "#/$defs/Seat", "description": "Where to sit."},
        "meal": {
            "anyOf": [{"enum": ["fish", "veg"], "type": "string"}, {"type": "null"}],
            "default": None,
        },
        "copy": {"type": "integer", "default": 1},
    }
    assert list(parameters["$defs"]["Traveller"]["properties"]) == ["title", "age"]


def test_arguments_arrive_by_name_as_their_own_types():
    given = {"seat": "aisle", "who": [{"title": "Dr", "age": 40}]}
    assert as_tool(book).bind(given, "session") == {
        "who": [Traveller(title="Dr", age=40)],
        "seat": Seat.AISLE,
        "meal": None,
        "copy": 1,
    }


def test_every_shipped_tool_and_parameter_is_described():
    shipped = [each["function"] for each in get_openai_tools()]
    assert len(shipped) == 12
    for function in shipped:
        assert function["description"]
        assert all(p["description"] for p in function["parameters"]["properties"].values())


def test_a_file_brings_only_its_own_tools(write):
    module = import_file(write("mine.py", "from functions import tool\n@tool\ndef one(): ..."))
    assert [each["function"]["name"] for each in get_openai_tools(module)] == ["one"]


@pytest.mark.parametrize("need", ["no_such_module", "env:NO_SUCH_KEY", "program:no-such-program"])
def test_a_tool_that_lacks_a_requirement_is_not_shown(need):
    @tool(requires=[need])
    def needy(): ...

    assert select_tools([as_tool(needy)]) == []


def test_unusable_signatures_and_twin_names_are_refused():
    def spread(*values: int): ...

    def opaque(value: socket.socket): ...

    for tools, cause in [([spread], "by name"), ([opaque], "no schema"), ([book] * 2, "two tools")]:
        with pytest.raises(UsageError, match=cause):
            select_tools(list(map(as_tool, tools)))


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("7 + 5", {"value": 12}),
        ("Here:\n```python\nimport math\nprint(math.factorial(5))\n```", {"output": "120"}),
    ],
)
def test_code_runs_bare_or_fenced(code, result):
    assert functions.code_interpreter(code) == result


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("while True: pass", "(?i)time"),
        ("x = 'a' * 10**10", "(?i)memory"),
        ("open('mine.txt').read()", "Permission"),
        ("1 +", "(?i)expected"),
    ],
)
def test_code_is_held_to_its_limits(monkeypatch, write, code, cause):
    write("mine.txt", "private")
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.5)
    with pytest.raises(ToolError, match=cause):
        functions.code_interpreter(code)


@pytest.mark.parametrize(
    ("command", "cause"), [("echo no >&2; exit 3", "exit code 3: no"), ("yes", "Stopped after")]
)
def test_a_command_that_fails_or_floods_is_an_error(command, cause):
    with pytest.raises(ToolError, match=cause):
        functions.terminal(command)


@pytest.fixture
def page(serve_http, monkeypatch):
    visits = []

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            self.send_response(200)
            self.end_headers()

    hit = {"title": "Otters", "href": serve_http(Page), "body": "They swim."}
    monkeypatch.setattr(web, "search", lambda query: [hit])
    return visits


def test_a_page_on_a_private_address_is_not_fetched(page):
    (found,) = functions.google_search_and_scrape("otters")
    assert (found["page_not_read"], found["snippet"]) == ("not a public web address", "They swim.")
    assert page == []


def test_a_name_that_turns_private_after_the_check_is_not_fetched_either(page, monkeypatch):
    monkeypatch.setattr(web, "is_public", lambda url: True)
    assert "page_not_read" in functions.google_search_and_scrape("otters")[0]
    assert page == []


def test_a_public_page_is_reduced_to_its_text(page, monkeypatch):
    text = "Otters hold hands while they sleep, so that they do not drift apart. " * 5
    html = f"<html><body><nav>Menu</nav><article><p>{text}</p></article></body></html>"
    monkeypatch.setattr(web, "is_public", lambda url: True)
    monkeypatch.setattr("trafilatura.fetch_url", lambda url, config: html)
    assert functions.google_search_and_scrape("otters")[0]["text"] == text.strip()
