import json

import pytest
from pydantic import BaseModel, field_validator
from scripted import Scripted

import jsonmode
from hermes_core.errors import UsageError
from hermes_core.protocol import OutOfTokens
from jsonmode import Character, InvalidJsonError, generate_json

GOKU = '{"name": "Goku", "species": "Saiyan", "role": "Fighter"}'


class Even(BaseModel):
    number: int

    @field_validator("number")
    @classmethod
    def _is_even(cls, number):
        if number % 2:
            raise ValueError("it must be even")
        return number


@pytest.mark.parametrize("reply", [GOKU, f"Here:\n```json\n{GOKU}\n```"])
def test_the_instance_is_returned(reply):
    backend = Scripted(reply)
    assert generate_json("Goku", Character, backend=backend) == Character(**json.loads(GOKU))
    assert backend.requests[0].constraint.json_schema == Character.model_json_schema()


def test_a_custom_validators_error_is_fed_back():
    backend = Scripted('{"number": 3}', '{"number": 4}')
    assert generate_json("A number", Even, backend=backend).number == 4
    assert "it must be even" in backend.requests[1].messages[-1].content


def test_retries_stop_at_max_depth():
    backend = Scripted('{"number": 3}')
    with pytest.raises(InvalidJsonError, match="it must be even"):
        generate_json("A number", Even, backend=backend, max_depth=2)
    assert len(backend.requests) == 3


def test_stdout_is_bare_json_and_the_run_is_recorded(script, capsys, sql):
    script(GOKU)
    assert jsonmode.main([]) == 0
    assert json.loads(capsys.readouterr().out)["species"] == "Saiyan"
    assert sql("SELECT role FROM messages ORDER BY id") == [("user",), ("assistant",)]


def test_no_valid_json_prints_nothing_and_exits_3(script, capsys):
    script("Goku is strong.")
    assert (jsonmode.main([]), capsys.readouterr().out) == (3, "")


@pytest.mark.parametrize("schema", ["my models.py:Pet", "pet.json"])
def test_the_users_own_schema_is_enforced(script, write, capsys, schema):
    write("my models.py", "import pydantic\nclass Pet(pydantic.BaseModel):\n    legs: int")
    write("pet.json", '{"properties": {"legs": {"type": "integer"}}, "required": ["legs"]}')
    script('{"legs": "many"}', '{"legs": 4}')
    assert jsonmode.main(["--query", "A dog", "--schema", schema]) == 0
    assert capsys.readouterr().out == '{"legs": 4}\n'


@pytest.mark.parametrize(
    ("name", "text", "schema", "cause"),
    [
        ("m.py", "x = 1", "m.py:Pet", "no Pydantic model named Pet"),
        ("m.py", "x = 1", "m.py", "name the model too"),
        ("s.json", '{"type": "dog"}', "s.json", "not a valid JSON Schema at $.type"),
        ("s.json", '{"$ref": "other.json"}', "s.json", "points outside the schema"),
        ("s.json", '{\n"type": object}', "s.json", "s.json, line 2"),
    ],
)
def test_a_bad_schema_is_refused_before_loading(script, write, capsys, name, text, schema, cause):
    write(name, text)
    backend = script("{}")
    assert (jsonmode.main(["--schema", schema]), backend.loads) == (2, 0)
    assert cause in capsys.readouterr().err


def test_json_that_was_cut_off_is_asked_for_shorter():
    backend = Scripted(['{"a": [1, 1', OutOfTokens()], '{"a": [1]}')
    assert generate_json("A list", {"type": "object"}, backend=backend) == {"a": [1]}
    assert "keep lists and text short" in backend.requests[1].messages[-1].content


def test_any_type_that_pydantic_can_validate():
    backend = Scripted('[{"number": 3}]', '[{"number": 4}]')
    assert generate_json("Numbers", list[Even], backend=backend) == [Even(number=4)]
    with pytest.raises(UsageError, match="has no JSON Schema"):
        generate_json("A model", Scripted, backend=backend)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"title": "string", "year": "integer"}, "has no rule"),
        ({"name": str}, "must be plain data"),
        ('{"type": "object"}', "not text"),
    ],
)
def test_what_only_looks_like_a_schema_is_refused(schema, cause):
    with pytest.raises(UsageError, match=cause):
        generate_json("Dune", schema, backend=Scripted("{}"))


@pytest.mark.parametrize("only_with", [None, "find"])
def test_examples_with_calls_are_warned_of_if_they_would_be_shown(only_with):
    example = {"query": "Who?", "rounds": [[{"name": "find"}]], "answer": "Me."}
    events, examples = [], [example | {"only_with": only_with}]
    generate_json(
        "Goku", Character, backend=Scripted(GOKU), examples=examples, on_event=events.append
    )
    assert ("JSON mode has none" in str(events)) is (only_with is None)
