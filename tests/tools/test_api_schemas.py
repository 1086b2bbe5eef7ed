"""Schemas as the converters of REST APIs write them."""

import pytest
from scripted import Scripted

from functioncall import Agent
from hermes_core import tool
from hermes_core.errors import UsageError
from hermes_core.tools.schemas import read_schema_data, schema_faults
from jsonmode import generate_json

TEXT = {"type": "string"}


def taking(field, **rest):
    return {"type": "object", "properties": {"x": field}, "required": ["x"], **rest}


@pytest.mark.parametrize("holder", ["$defs", "definitions", "components/schemas"])
def test_only_the_definitions_that_a_schema_uses_are_shown(holder):
    definitions = {
        "Page": {"properties": {"in": {"$ref": f"#/{holder}/Page"}}},
        "Key/v2": {"properties": {"text": TEXT | {"description": "As listed."}}},
        "Spare": {"items": {"$ref": f"#/{holder}/Other"}},
        "Other": {"$ref": "elsewhere.json"},
    }
    definitions["Page"]["properties"]["key"] = {"$ref": f"#/{holder}/Key~1v2/properties/text"}
    held = {"components": {"schemas": definitions}} if "/" in holder else {holder: definitions}
    schema = taking({"$ref": f"#/{holder}/Page"}, **held)
    read = tool(lambda x: x, schema={"name": "read", "parameters": schema})
    backend = Scripted('{"x": {}}')
    generate_json("A page", schema, backend=backend)
    prompts = backend.render(backend.requests[0]), Agent(tools=[read], backend=backend).prompt("Hi")
    for prompt in prompts:
        assert [name in prompt for name in ("As listed.", "Spare", "Other")] == [True, False, False]
    assert len(schema_faults({"x": {"in": {"key": 1}}}, read.parameters)) == 1


def test_a_definition_that_an_anchor_names_is_kept():
    schema = taking({"$ref": "#key"}, **{"$defs": {"Key": TEXT | {"$anchor": "key"}}})
    assert len(schema_faults({"x": 1}, read_schema_data(schema, "it"))) == 1


def test_definitions_alone_are_no_schema():
    with pytest.raises(UsageError, match="has no rule"):
        generate_json("A key", {"$defs": {"Key": TEXT}}, backend=Scripted("{}"))


@pytest.mark.parametrize("keyword", ["nullable", "x-nullable"])
@pytest.mark.parametrize(
    "field",
    [TEXT, TEXT | {"enum": ["a"]}, {"$ref": "#/$defs/Key"}, {"allOf": [TEXT]}, {"oneOf": [TEXT]}],
)
def test_a_nullable_field_takes_null_and_nothing_else_that_is_new(field, keyword):
    def takes(is_nullable):
        schema = taking(field | {keyword: is_nullable}, **{"$defs": {"Key": TEXT}})
        schema = read_schema_data(schema, "it")
        return [value for value in ("a", None, 1) if not schema_faults({"x": value}, schema)]

    assert (takes(True), takes(False)) == (["a", None], ["a"])


@pytest.mark.parametrize(
    "reference", ["#/components/schemas/Key", "#/$defs/Key", "#key", "#/required/x", "#/type/0/a"]
)
def test_a_reference_that_leads_nowhere_is_refused_at_once(reference):
    with pytest.raises(UsageError, match=r"the parameters of read: .* leads nowhere"):
        tool(lambda x: x, schema={"name": "read", "parameters": taking({"$ref": reference})})
