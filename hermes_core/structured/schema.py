"""The schema that JSON mode must fit: reading it, and validating by it."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from hermes_core.errors import RunError, UsageError, describe_validation
from hermes_core.files.reading import import_file, parse_json, read_text, split_model_name
from hermes_core.files.yaml_files import YamlFile
from hermes_core.messages import JsonObject, to_json
from hermes_core.parser.literals import load_strictly
from hermes_core.tools.schemas import has_no_keywords, read_schema_data, schema_faults

Schema = Any  # a JSON Schema, or any type that Pydantic can validate


def validator_for(schema: Schema) -> tuple[JsonObject, Callable[[str], tuple[Any, str]]]:
    """The JSON Schema, and a function from text to the valid value and its JSON."""
    if isinstance(schema, str):
        raise UsageError("the schema must be a type or a dict, not text")
    if isinstance(schema, dict):
        schema = read_schema_data(schema, "the schema")
        if has_no_keywords(schema):
            raise UsageError('the schema has no rule: write {"type": "object", "properties": ...}')

        def validate_data(text: str) -> tuple[Any, str]:
            value = load_strictly(text)
            if faults := schema_faults(value, schema):
                raise ValueError("; ".join(faults))
            return value, to_json(value)

        return schema, validate_data

    name = getattr(schema, "__name__", repr(schema))

    def validate_model(text: str) -> tuple[Any, str]:
        try:
            instance = adapter.validate_json(text)
        except ValidationError as error:
            raise ValueError(describe_validation(error)) from error
        except Exception as error:
            raise RunError(f"a validator of {name} raised {error!r}") from error
        return instance, to_json(json.loads(adapter.dump_json(instance, by_alias=True)))

    try:
        adapter = TypeAdapter(schema)
        # A model may override model_json_schema, which the adapter would ignore.
        is_model = isinstance(schema, type) and issubclass(schema, BaseModel)
        return schema.model_json_schema() if is_model else adapter.json_schema(), validate_model
    except (PydanticUserError, SyntaxError) as error:
        raise UsageError(f"{name} has no JSON Schema: {str(error).splitlines()[0]}") from error


def code_of(schema: Schema) -> str:
    """The file that defines a model, and so its validators."""
    file = getattr(sys.modules.get(getattr(schema, "__module__", "")), "__file__", None)
    return read_text(Path(file)) if file and file.endswith(".py") and Path(file).is_file() else ""


def read_schema(source: str) -> Schema:
    """FILE.py:Model, or a file that holds a JSON Schema."""
    file, name = split_model_name(source)
    if name is not None:
        model = getattr(import_file(file), name, None)
        if not (isinstance(model, type | dict) or get_origin(model)):
            raise UsageError(f"{file} has no Pydantic model named {name}")
        return model
    if source.lower().endswith(".py"):
        raise UsageError(f"name the model too: --schema {source}:Model")
    is_yaml = file.suffix.lower() in (".yml", ".yaml")
    data = YamlFile(file, object).value if is_yaml else parse_json(read_text(file), source)
    return read_schema_data(data, source)
