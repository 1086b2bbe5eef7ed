"""Generate JSON that fits a schema, and validate it with Pydantic."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Annotated, Any, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError

from hermes_core.errors import RunError, UsageError, describe_validation
from hermes_core.events import Listener, ignore
from hermes_core.files.config import config_file, with_config
from hermes_core.files.reading import import_file, parse_json, read_text, split_model_name
from hermes_core.files.wording import say
from hermes_core.loop.retry import Objection, ask_until_sound
from hermes_core.loop.turn import Ending, Turn, check_query
from hermes_core.messages import JsonObject, User, to_json
from hermes_core.parser.literals import load_strictly
from hermes_core.protocol import Backend, Mode, Reply
from hermes_core.record.database import Database
from hermes_core.record.recorder import Recorder
from hermes_core.results import EXIT_CODES, Result
from hermes_core.settings import Settings
from hermes_core.terminal.console import Console, print_answer, run_command
from hermes_core.terminal.flags import add_flag, add_settings, given_settings
from hermes_core.tools.schemas import check_schema, schema_faults
from prompter import Examples, open_model

__all__ = ["Character", "InvalidJsonError", "generate_json"]

DEFAULT_QUERY = "Return a JSON object for Goku from Dragon Ball Z"
Model = TypeVar("Model", bound=BaseModel)
Schema = type[BaseModel] | JsonObject
# The bound is for the grammar alone: with none, a small model may never end a list.
ShortList = Annotated[list[str], Field(json_schema_extra={"maxItems": 4})]


class Character(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    species: str
    role: str
    personality_traits: ShortList | None = None
    special_attacks: ShortList | None = None


class InvalidJsonError(RunError):
    """The model's last try was still not valid."""


@overload
def generate_json(query: str, schema: type[Model], **options: Any) -> Model: ...
@overload
def generate_json(query: str, schema: JsonObject, **options: Any) -> Any: ...
def generate_json(query: str, schema: Schema, **options: Any) -> Any:
    """An instance of the Pydantic model, or for a JSON Schema plain data that fits it.

    The options are `on_event`, `backend`, `examples`, `config` and the settings, as for `Agent`.
    """
    result, value = JsonWriter(schema, **options).run(query)
    if result.status == "done":
        return value
    if result.status == "interrupted":
        raise KeyboardInterrupt
    cause = result.warnings[-1].message
    raise InvalidJsonError(cause) if result.status == "max_depth" else RunError(cause)


class JsonWriter:
    """Asks for JSON, and hands validation errors back up to `max_depth` times."""

    def __init__(
        self,
        schema: Schema,
        *,
        on_event: Listener = ignore,
        backend: Backend | None = None,
        examples: Examples | None = None,
        **settings: Any,
    ) -> None:
        self._settings, self._on_event = Settings.of(with_config(settings)), on_event
        self._schema, self._validate = _validator(schema)
        self._backend, self._prompter = open_model(
            self._settings, on_event, backend, json_mode=True, examples=examples
        )

    def run(self, query: str) -> tuple[Result, Any]:
        check_query(query)
        value, answer = None, None

        def judge(reply: Reply, mode: Mode) -> Objection | None:
            nonlocal value, answer
            try:
                value, answer = self._validate(_unfenced(reply.message.content))
            except ValueError as error:
                fault = say("too_long") if reply.out_of_tokens else str(error)
                return Objection(fault, say("invalid_json", fault=fault), mode)
            return None

        def ask_until_valid(turn: Turn) -> Ending:
            _, objection = ask_until_sound(turn, "no_call", judge, self._settings.max_depth)
            if objection:
                turn.warn("invalid_json", f"the model gave no valid JSON: {objection.cause}")
            return "max_depth" if objection else "done", answer

        base = self._prompter.request(query, json_schema=self._schema)
        with closing(Database(self._settings.db)) as database:
            record = Recorder(database, self._backend, base, self._settings)
            turn = Turn(self._backend, base, self._settings, record, self._on_event)
            return turn.run(query, ask_until_valid), value

    def prompt(self, query: str) -> str:
        base = self._prompter.request(query, json_schema=self._schema)
        return self._backend.render(replace(base, messages=[*base.messages, User(query)]))


def _validator(schema: Schema) -> tuple[JsonObject, Callable[[str], tuple[Any, str]]]:
    """The JSON Schema, and a function from text to the valid value and its JSON."""
    if isinstance(schema, dict):
        check_schema(schema, "the schema")

        def validate_data(text: str) -> tuple[Any, str]:
            value = load_strictly(text)
            if faults := schema_faults(value, schema):
                raise ValueError("; ".join(faults))
            return value, to_json(value)

        return schema, validate_data

    def validate_model(text: str) -> tuple[BaseModel, str]:
        try:
            instance = schema.model_validate_json(text)
        except ValidationError as error:
            raise ValueError(describe_validation(error)) from error
        except Exception as error:
            raise RunError(f"a validator of {schema.__name__} raised {error!r}") from error
        return instance, to_json(json.loads(instance.model_dump_json(by_alias=True)))

    try:
        return schema.model_json_schema(), validate_model
    except PydanticUserError as error:
        raise UsageError(f"{schema.__name__} has no JSON Schema: {error.message}") from error


def _unfenced(text: str) -> str:
    """Without the grammar, models like to wrap JSON in a code fence."""
    fenced = re.search(r"^```\w*\s(.*?)```\s*$", text, re.S | re.M)
    return fenced[1] if fenced else text


def read_schema(source: str) -> Schema:
    """FILE.py:Model, or a file that holds a JSON Schema."""
    file, name = split_model_name(source)
    if name is not None:
        model = getattr(import_file(file), name, None)
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise UsageError(f"{file} has no Pydantic model named {name}")
        return model
    if source.lower().endswith(".py"):
        raise UsageError(f"name the model too: --schema {source}:Model")
    schema: JsonObject = parse_json(read_text(file), source)
    check_schema(schema, source)
    return schema


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_flag(parser, "query", default=DEFAULT_QUERY, help="what to ask (default: %(default)s)")
    add_flag(parser, "schema", help="FILE.py:Model or FILE.json (default: Character)")
    add_flag(parser, "show_prompt", action="store_true", help="print the prompt and stop")
    add_settings(parser, leave_out=("profile", "scratch_pad", "max_result_chars"))
    return run_command(_answer, parser.parse_args(argv))


def _answer(flags: argparse.Namespace) -> int:
    check_query(flags.query)
    source = flags.schema or config_file(vars(flags).get("config"), "schema")
    schema = read_schema(source) if source else Character
    writer = JsonWriter(schema, on_event=Console(), **given_settings(flags))
    if flags.show_prompt:
        print_answer(writer.prompt(flags.query), end="")
        return 0
    result, _ = writer.run(flags.query)
    if result.answer is not None:
        print_answer(result.answer)
    return 3 if result.status == "max_depth" else EXIT_CODES[result.status]


if __name__ == "__main__":
    sys.exit(main())
