"""Files as people save them, mistakes in them, and input past the limits."""

import io
import json

import pytest
from scripted import Scripted

import functioncall
import jsonmode
from functioncall import Agent
from hermes_core import limits
from hermes_core.errors import UsageError
from hermes_fc.evaluation.tasks import load_tasks

TOOLS = '''from hermes_core import tool
@tool
def greet(name: str):
    """Grüß dich.

    Args:
        name: 名前.
    """
'''
TASK = {"query": "Café?", "facts": ["oui"]}


def shown(**options):
    return Agent(backend=Scripted(), **{"tools": []} | options).prompt("Hi")


def tasks(path):
    return [(task.query, task.facts) for task in load_tasks([str(path)], "all", None)]


READERS = {
    "prompt.yml": (
        "Role: |\n  Grüß dich.\n  Again.\nTools: '{tools}'\n",
        lambda p: shown(prompt=p),
    ),
    "bank.yml": ("- query: Café?\n  answer: Oui.\n", lambda p: shown(fewshot_file=p)),
    "bank.json": ('[\n\t{"example": "Café"}\n]\n', lambda p: shown(fewshot_file=p)),
    "tools.py": (TOOLS, lambda p: shown(tools=p)),
    "tasks.yml": ("- query: Café?\n  facts: [oui]\n", tasks),
    "tasks.jsonl": (f"{json.dumps(TASK, ensure_ascii=False)}\n" * 2, tasks),
    "schema.json": ('{\n"title": "Café"\n}\n', lambda p: jsonmode.read_schema(str(p))),
}
WAYS_OF_SAVING = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: f"\n\n{text}\n  \n",
    "no final newline": str.rstrip,
    "all at once": lambda text: "\ufeff\r\n" + text.rstrip().replace("\n", "\r\n"),
}


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
@pytest.mark.parametrize("name", READERS)
def test_a_file_reads_the_same_however_it_was_saved(write, name, way):
    text, read = READERS[name]
    assert read(write(f"my földer/{name}", WAYS_OF_SAVING[way](text))) == read(write(name, text))


@pytest.mark.parametrize("name", READERS)
def test_a_name_in_capitals_reads_the_same(write, name):
    text, read = READERS[name]
    assert read(write(f"upper/{name.upper()}", text)) == read(write(name, text))


def test_an_answer_is_printed_even_where_stdout_is_ascii(script, monkeypatch):
    script("Zoë")
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert functioncall.main(["--query", "Who?"]) == 0
    assert stdout.buffer.getvalue() == "Zoë\n".encode()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("name", READERS)
def test_what_windows_saves_reads_as_utf_8_does(write, name, encoding):
    text, read = READERS[name]
    data = text.encode(encoding, errors="replace")
    assert read(write(name, data)) == read(write(name, data.decode(encoding)))


def test_yamls_traps_stay_text(write):
    path = write("t.yml", "- {query: NO, facts: [ON, no, 2025-01-31, 0700, 12:30, 1_000]}")
    assert tasks(path) == [("NO", ["ON", "no", "2025-01-31", "0700", "12:30", "1_000"])]


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("prompt.yml", "Role: a\nRole: b", "line 2: the key 'Role' is repeated"),
        ("prompt.yml", 'Role: a\nTools: Write {"a": 1}', "line 2: .*"),
        ("prompt.yml", "Role: a\nTools: Use {tool}", "line 2: .*write a literal brace twice"),
        ("prompt.yml", "Role: a\nTools: {tools}", "line 2: "),
        ("prompt.yml", "Role: '{date.__class__}'", "line 1: .*not a placeholder"),
        ("prompt.yml", "# Nothing yet", "is empty"),
        ("prompt.yml", BOMB, "once aliases are expanded"),
        ("prompt.yml", "Role: [" + "1," * limits.MAX_YAML_NODES, "more than 1,000,000 values"),
        ("prompt.yml", "Role: éééééé\nTools: \x01\n\n\n\n\n\n\n", "line 2: control characters"),
        ("prompt.yml", "Role: &self [*self]", "nested more than"),
        ("prompt.yml", "Role: " + "[" * 100, "nested more than"),
        ("prompt.yml", "Role: " + "[" * 5000, "nested more than"),
        ("prompt.yml", "Role: " + "[" * 500_000, "nested more than"),
        ("bank.json", '[{"query": "\\ud83d\\ude00"}]', "line 1: .*needs a query and an answer"),
        ("prompt.yml", "Role: a\nTools: Note: b", "line 2: .*quote text that holds"),
        (
            "bank.yml",
            "- query: a\n  answer: b\n- query: c",
            "line 3: .*needs a query and an answer",
        ),
        ("tasks.yml", "- query: a\n  fact: [b]", "line 2: 0.fact: not one of query"),
        ("tasks.jsonl", '{"query": "a", "calls": []}\n\n{"query": }', "line 3: Expecting value"),
        ("schema.json", '{"a": ' * 99 + "1" + "}" * 99, "nested more than"),
        ("schema.json", "[" * 100_000, "nested more than"),
        ("schema.json", '{"type": "string", "type": "null"}', "given twice"),
        ("tools.py", "\n\ndef broken(:", "line 3: "),
        ("tools.py", "\nimport no_such_module", "line 2: ModuleNotFoundError"),
        ("tools.py", "def plain(): ...", "has no tools"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_its_file_line_and_cause(write, name, text, cause):
    with pytest.raises(UsageError, match=f"{name}.*{cause}"):
        READERS[name][1](write(name, text))


def test_a_file_past_the_size_limit_is_refused(write):
    with pytest.raises(UsageError, match="over the limit of 5 MB"):
        shown(prompt=write("big.yml", "Role: " + "x" * limits.MAX_YAML_BYTES))


def test_too_many_tools_are_refused():
    with pytest.raises(UsageError, match=f"over the limit of {limits.MAX_TOOLS}"):
        shown(tools=[lambda: None] * (limits.MAX_TOOLS + 1))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--query", " "], "the query is empty"),
        (["--query", "x" * (limits.MAX_QUERY_CHARS + 1)], "over the limit"),
        (["--max_depth", "-1"], "max_depth: Input should be greater"),
        (["--load_in4bit", "perhaps"], "load_in_4bit: Input should be a valid boolean"),
        (["--load-in-4bit", "False", "--quant", "int4"], "contradicts"),
        (["--chat_template", "alpaca"], "nor one of: chatml, vicuna, zephyr"),
        (["--tools", "absent.py"], "cannot read absent.py"),
        (["--allow", "shell"], "--allow shell matches none of"),
        (["--resume", "abc"], "no session abc"),
        (["--base_url", "localhost:80"], "must look like"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_flag_is_one_line_before_any_weights(script, capsys, flags, cause):
    backend = script()
    assert (functioncall.main(flags), backend.loads) == (2, 0)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_json_that_is_no_yaml_still_gets_its_error(write):
    with pytest.raises(UsageError, match=r"c\.json: there is no setting oops"):
        shown(config=write("c.json", '{"oops"\n: 1}'))
