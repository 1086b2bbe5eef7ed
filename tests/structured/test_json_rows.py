"""JSON mode over the rows of a file."""

import io
import json
import random
import sys
import threading
from pathlib import Path

import pytest
from scripted import query_of

import jsonmode
from hermes_core.errors import RunError, ServerUnavailableError
from hermes_core.events import ModelSwitched

FLAGS = ["--schema", "s.yml", "--query", "Say {Name}{{.}}", "--max_depth", "0"]


def saying(request):
    return "no" if "bad" in query_of(request) else json.dumps({"said": query_of(request)})


@pytest.fixture(autouse=True)
def schema(write):
    write("s.yml", "type: object\nrequired: [said]")


def said(text):
    lines = list(map(json.loads, text.splitlines()))
    assert [line["row"] for line in lines] == list(range(1, len(lines) + 1))
    return [line["output"]["said"] if "output" in line else line["error"] for line in lines]


@pytest.mark.parametrize("from_stdin", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        '\ufeffname;n\r\nZoë;1\r\n;\r\n"{n}";2\r\n',
        ",name\n0,Zoë\n1,{n}\n",
        "name\tborn, or married, in\nZoë\t1\n{n}\t2\n",
        '{"name": "Zoë"}\n\n{"name": "{n}", "n": 2}',
        '[\n{"name": "Zoë"},\n{"name": "{n}"}\n]',
    ],
)
def test_each_form_gives_the_same_lines(script, write, capsys, monkeypatch, text, from_stdin):
    script(saying)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert jsonmode.main([*FLAGS, "--input", "-" if from_stdin else str(write("in", text))]) == 0
    assert said(capsys.readouterr().out) == ["Say Zoë{.}", "Say {n}{.}"]


def test_rows_run_together_keep_their_order_and_fail_alone(script, write, capsys):
    together = threading.Barrier(3, timeout=30)
    script(lambda request: (together.wait(), saying(request))[1])
    write("in.jsonl", '{"name": "a"}\n{"name": "bad"}\n{oops\n{"other": 1}\n{"name": "e"}\n')
    assert jsonmode.main([*FLAGS, "--input", "in.jsonl", "--concurrency", "3"]) == 3
    first, invalid, broken, lacking, last = said(capsys.readouterr().out)
    assert (first, lacking, last) == ("Say a{.}", "the row has no field name", "Say e{.}")
    assert ("no valid JSON" in invalid, "line 3" in broken) == (True, True)


def test_a_file_cut_anywhere_resumes_with_no_row_lost_or_doubled(script, write):
    backend, flags = script(saying), [*FLAGS, "--input", "in.csv", "--output", "out.jsonl"]
    write("in.csv", "name\n" + "é\n" * 4)
    assert jsonmode.main(flags) == 0
    whole = Path("out.jsonl").read_bytes()
    for cut in [0, 3, len(whole), *random.Random(0).sample(range(len(whole)), 6)]:
        write("out.jsonl", whole[:cut])
        backend.requests = []
        assert (jsonmode.main(flags), Path("out.jsonl").read_bytes()) == (0, whole)
        assert len(backend.requests) == 4 - whole[:cut].count(b"\n")


def test_rows_that_a_dead_server_failed_are_tried_again(script, write):
    flags = [*FLAGS, "--input", str(write("in.csv", "name\na\nb\nc")), "--output", "out.jsonl"]
    script(saying, RunError("down"))
    assert jsonmode.main(flags) == 3
    script(saying)
    assert jsonmode.main(flags) == 0
    assert said(Path("out.jsonl").read_text()) == ["Say a{.}", "Say b{.}", "Say c{.}"]


def test_a_row_that_failed_among_sound_ones_is_mended_in_its_place(script, write):
    backend, flags = script(saying), [*FLAGS, "--input", "in.csv", "--output", "out.jsonl"]
    write("in.csv", "name\na\nbad\nc")
    assert jsonmode.main(flags) == jsonmode.main(flags) == 3
    write("in.csv", "name\na\nb\nc\nd")
    assert jsonmode.main(flags) == 0
    assert said(Path("out.jsonl").read_text()) == [f"Say {name}{{.}}" for name in "abcd"]
    assert len(backend.requests) == 3 + 1 + 2


def test_an_interrupted_mending_keeps_what_it_mended_and_the_files_mode(script, write):
    flags = [*FLAGS, "--input", "in.csv", "--output", "out.jsonl", "--concurrency", "1"]
    script(saying)
    write("in.csv", "name\nbad 1\nbad 2\nc")
    assert jsonmode.main(flags) == 3
    (out := Path("out.jsonl")).chmod(0o640)
    write("in.csv", "name\na\nb\nc")
    script(saying, KeyboardInterrupt())
    assert jsonmode.main(flags) == 130
    assert (said(out.read_text())[::2], out.stat().st_mode & 0o777) == (
        ["Say a{.}", "Say c{.}"],
        0o640,
    )


def test_a_server_that_is_down_stops_the_run(script, write, capsys):
    backend = script(ServerUnavailableError("down"))
    write("in.csv", "name\n" + "a\n" * 50)
    assert jsonmode.main([*FLAGS, "--input", "in.csv", "--concurrency", "1"]) == 1
    assert len(backend.requests) < 10
    assert "the same command resumes" in capsys.readouterr().err


@pytest.mark.parametrize(("least", "code"), [(1, 0), (99, 2)])
def test_rows_are_kept_only_if_a_changed_validator_takes_them(script, write, least, code):
    model = """from pydantic import BaseModel, field_validator
class M(BaseModel):
    said: str
    @field_validator("said")
    def check(cls, text):
        assert len(text) > {}
        return text"""
    script(saying)
    flags = [*FLAGS, "--schema", "m.py:M", "--input", "in.csv", "--output", "out.jsonl"]
    write("in.csv", "name\na")
    for bound, wanted in ((0, 0), (least, code)):
        write("m.py", model.format(bound))
        assert jsonmode.main(flags) == wanted


OTHERS = ["--instructions=In French.", "--temperature=0.5", "--quant=none", "--no-grammar"]


@pytest.mark.parametrize(("number", "more"), [(2, []), *((1, [flag]) for flag in OTHERS)])
def test_an_output_for_other_fields_or_another_prompt_is_refused(script, write, number, more):
    script(saying)
    flags = [*FLAGS, "--input", str(write("in.csv", "id,name\n1,a")), "--output", "out.jsonl"]
    assert jsonmode.main(flags) == 0
    write("in.csv", f"id,name\n{number},a")
    assert jsonmode.main([*flags, *more]) == 2


def test_plain_lines_are_not_taken_for_a_table(script, write, capsys):
    script(saying)
    assert jsonmode.main([*FLAGS, "--input", str(write("in", "One.\nTwo.")), "--query=Read"]) == 2
    assert "is 'One.' a heading or the first row?" in capsys.readouterr().err


@pytest.mark.parametrize("other", ["My notes", "My notes\n", '{"row": 1, "key": "other"}\n'])
def test_an_output_that_holds_something_else_is_left_alone(script, write, capsys, other):
    script(saying)
    out = write("out.jsonl", other)
    flags = [*FLAGS, "--input", str(write("in.csv", "name\na")), "--output", "out.jsonl"]
    assert (jsonmode.main(flags), out.read_text()) == (2, other)
    assert "choose another --output" in capsys.readouterr().err


def test_a_misspelt_field_is_refused_and_no_field_means_the_whole_row(script, write, capsys):
    script(saying)
    flags = [*FLAGS, "--input", str(write("in.csv", "Name,Age\nAna,")), "--query"]
    assert jsonmode.main([*flags, "{nmae}"]) == 2
    assert "{nmae}, but the fields are Name, Age" in capsys.readouterr().err
    assert jsonmode.main([*flags, "Read:"]) == 0
    assert said(capsys.readouterr().out) == ["Read:\nName: Ana\nAge:"]


def test_a_row_that_the_fallback_answered_says_so(script, write, capsys):
    script([ModelSwitched("other", "down"), "{}"])
    write("s.json", '{"type": "object"}')
    assert jsonmode.main(["--input", str(write("r.jsonl", '{"a": 1}')), "--schema", "s.json"]) == 0
    assert json.loads(capsys.readouterr().out)["fallback"].startswith("answered by other")


CONTACT = """
from typing import Literal
from pydantic import BaseModel, Field

class Contact(BaseModel):
    name: str
    phone: str | None
    budget: int | None
    sentiment: Literal["Glad", "Sad"] | None
    topics: list[str] = Field(max_length=3)
"""


def test_what_a_text_does_not_state_is_null_or_is_said_to_have_no_source(script, write, capsys):
    write("m.py", CONTACT)
    written = {"name": "Ana Ruiz", "phone": "555-0100", "budget": 2000, "sentiment": "Glad"}
    backend = script(json.dumps(written | {"topics": ["roofs"] * 3}))
    texts = [
        "Ana Ruiz here, with 2k to spend on a roof. Ring 555 0100.",
        "You have won a prize, click here now!",
        "",
    ]
    write("r.csv", "id,mail\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(texts)))
    flags = ["--schema", "m.py:Contact", "--query"]
    assert jsonmode.main(["--input", "r.csv", *flags, "Mail: {mail}"]) == 3
    whole, spam, blank = map(json.loads, capsys.readouterr().out.splitlines())
    assert (whole["output"], "unsourced" in whole) == (written | {"topics": ["roofs"]}, False)
    assert whole["repeated"] == "left out: topics[1], topics[2]"
    assert spam["output"] == whole["output"]
    assert spam["unsourced"] == "not in the text: name, phone, budget, topics[0]"
    assert (blank["error"], len(backend.requests)) == ("the row is blank", 2)

    assert jsonmode.main(["--input", "r.csv", *flags, "Mail: {mail}", "--extract", "true"]) == 3
    same, spam, _ = map(json.loads, capsys.readouterr().out.splitlines())
    assert same["output"] == whole["output"]
    assert spam["output"] == whole["output"] | {"phone": None, "budget": None, "topics": []}
    assert spam["unsourced"] == "not in the text: name"

    assert jsonmode.main([*flags, "Make up a customer", "--extract", "false"]) == 0
    out, err = capsys.readouterr()
    assert (json.loads(out), "not in the text" in err) == (whole["output"], False)
