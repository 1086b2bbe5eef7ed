"""Generate JSON that fits a schema, and validate it with Pydantic."""

import argparse
import json
import re
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field

from hermes_core.assist.nudge import Nudge
from hermes_core.backends.local import batch_width
from hermes_core.errors import RunError, ServerUnavailableError, UsageError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.files.config import config_schema
from hermes_core.files.wording import say
from hermes_core.limits import MAX_ERRORS_IN_A_ROW, MAX_FILE_BYTES
from hermes_core.loop.step import ask_with_retries
from hermes_core.loop.turn import Turn, check_query
from hermes_core.messages import User, to_json
from hermes_core.protocol import Backend, Constraint, Reply
from hermes_core.record.database import Database
from hermes_core.record.sessions import Recorder
from hermes_core.results import EXIT_CODES, Result
from hermes_core.structured.extraction import check_sources, seems_generated, without_padding
from hermes_core.structured.rows import RowBatch, RowKeys, RowQuery, row_queries
from hermes_core.structured.schema import Schema, code_of, read_schema, validator_for
from hermes_core.terminal.console import Console, print_answer, progress_bar
from hermes_core.terminal.flags import (
    add_flag,
    add_settings,
    given_settings,
    positive_number,
    true_or_false,
)
from hermes_core.terminal.process import (
    exit_process,
    given_query,
    piped_text,
    run_command,
    stdout_kept_clean,
)
from prompter import Examples, Prompt, open_model, settings_and_sections

__all__ = ["Character", "InvalidJsonError", "generate_json"]

DEFAULT_QUERY = "Return a JSON object for Goku from Dragon Ball Z"
Value = TypeVar("Value")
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
def generate_json(query: str, schema: type[Value], **options: Any) -> Value: ...
@overload
def generate_json(query: str, schema: Schema, **options: Any) -> Any: ...
def generate_json(query: str, schema: Schema, **options: Any) -> Any:
    """A value of the type, or for a JSON Schema plain data that fits it.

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
        prompt: Prompt | None = None,
        **settings: Any,
    ) -> None:
        self._settings, sections = settings_and_sections(settings, prompt)
        self._on_event = on_event
        self._outages: list[str] = []  # the server's failures since its last reply
        self._code = code_of(schema)
        self._schema, self._validate = validator_for(schema)
        self._backend, self._prompter = open_model(
            self._settings, on_event, backend, json_mode=True, examples=examples, sections=sections
        )

    def run(self, query: str, *, is_a_row: bool = False) -> tuple[Result, Any]:
        """The turn's result, and the valid value if there is one."""
        check_query(query)
        value, base = None, self._prompter.request(query, json_schema=self._schema)
        with closing(Database(self._settings.db)) as database:
            record = Recorder(database, self._backend, base, self._settings)
            with Turn(self._backend, base, self._settings, record, self._on_event) as turn:
                turn.begin(query)
                only_json, retries = Constraint("no_call", self._schema), self._settings.max_depth
                reply, objection = ask_with_retries(
                    turn, only_json, self._object_if_invalid, retries
                )
                if objection:
                    turn.warn("invalid_json", f"the model gave no valid JSON: {objection.cause}")
                    turn.end("max_depth", None)
                else:
                    written = _unfenced(reply.message.content)
                    value, answer = self._validate(self._checked(turn, written, query, is_a_row))
                    turn.end("done", answer)
        is_outage = isinstance(turn.error, ServerUnavailableError)
        self._outages = [*self._outages, str(turn.error)] if is_outage else []
        return turn.result, value

    def prompt(self, query: str) -> str:
        base = self._prompter.request(query, json_schema=self._schema)
        return self._backend.render(base.followed_by([User(query)]))

    def write_rows(self, rows: list[RowQuery], output: Path | None, width: int | None) -> int:
        """Write or print one JSON line for each row. Returns how many failed."""
        opening = self._prompter.request("", json_schema=self._schema).messages
        prompt = [self._schema, self._backend.model_name, [message.content for message in opening]]
        keys = RowKeys(prompt, self._settings, self._code)
        width = width or batch_width(self._backend, self._settings)
        batch, failed = RowBatch(rows, keys, self._run_row, self._is_valid, width), 0
        progress = progress_bar()
        bar = progress.add_task("Rows", total=len(rows))

        def begin(kept: int) -> None:
            progress.reset(bar, completed=kept)
            if kept < len(rows):
                self._backend.load()  # On the main thread, so that Ctrl-C can end a download.

        with progress, closing(batch.answers(output, begin)) as lines:
            for line in lines:
                if "error" in line:
                    failed += 1
                if not output:
                    print_answer(to_json(line))
                progress.advance(bar)
        return failed

    def _run_row(self, query: str) -> Result:
        result, _ = self.run(query, is_a_row=True)
        if len(outages := self._outages) >= MAX_ERRORS_IN_A_ROW:
            raise RunError(f"{outages[-1]}; with --output, the same command resumes")
        return result

    def _object_if_invalid(self, reply: Reply, constraint: Constraint) -> Nudge | None:
        try:
            if reply.out_of_tokens:  # A number that is cut is still JSON.
                raise ValueError(say("too_long"))
            self._validate(_unfenced(reply.message.content))
        except ValueError as error:
            return Nudge.invalid(str(error), say("invalid_json", fault=str(error)), constraint)
        return None

    def _checked(self, turn: Turn, written: str, query: str, is_a_row: bool) -> str:
        """The valid JSON after the checks of its values, whose findings become warnings."""
        checked = without_padding(json.loads(written), self._schema, self._is_valid)
        if checked.removed:
            turn.warn("repeated_item", f"left out: {', '.join(checked.removed)}")
        if (extract := self._settings.extract) is not False:
            checked = check_sources(
                checked.value, query, self._schema, self._is_valid, remove=bool(extract)
            )
            if checked.removed:
                turn.warn("removed_value", f"not in the text: {', '.join(checked.removed)}")
            if checked.unsourced and (extract or is_a_row or not seems_generated(checked, query)):
                turn.warn("unsupported_value", f"not in the text: {', '.join(checked.unsourced)}")
        return to_json(checked.value)

    def _is_valid(self, value: Any) -> bool:
        try:
            self._validate(to_json(value))
        except ValueError:
            return False
        return True


def _unfenced(text: str) -> str:
    """Without the grammar, models like to wrap JSON in a code fence."""
    fenced = re.search(r"^```\w*\s(.*?)```\s*$", text, re.S | re.M)
    return fenced[1] if fenced else text


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_flag(parser, "query", help=f"what to ask (default: standard input, or {DEFAULT_QUERY})")
    add_flag(parser, "schema", help="FILE.py:Model, FILE.json or FILE.yml (default: Character)")
    add_flag(parser, "show_prompt", action="store_true", help="print the prompt and stop")
    about = "JSONL, a spreadsheet or -: ask for each row, with its {fields} filled into --query"
    add_flag(parser, "input", type=Path, metavar="FILE", help=about)
    about = "whether the table of --input starts with headings; without, its fields are 1, 2, ..."
    add_flag(parser, "headings", type=true_or_false, metavar="true|false", help=about)
    add_flag(parser, "output", type=Path, metavar="FILE", help="for the rows' lines; it resumes")
    add_flag(parser, "concurrency", type=positive_number, metavar="N", help="rows at once")
    for_tools = ["profile", "call_format", "scratch_pad", "max_result_chars", "only_tools"]
    for_tools += ["max_tools", "read_only", "guard", "open_with"]
    add_settings(parser, leave_out=for_tools)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_flags(parser)
    flags = parser.parse_args(argv)
    return run_command(_answer_rows if flags.input else _answer, flags)


def _writer(flags: argparse.Namespace, on_event: Listener) -> JsonWriter:
    source = flags.schema or config_schema(vars(flags).get("config"))
    with stdout_kept_clean():
        schema = read_schema(source) if source else Character
    return JsonWriter(schema, on_event=on_event, **given_settings(flags))


def _answer(flags: argparse.Namespace) -> int:
    if flags.output or flags.concurrency:
        raise UsageError("--output and --concurrency are for the rows of --input")
    check_query(query := given_query(flags.query, DEFAULT_QUERY))
    writer = _writer(flags, Console())
    if flags.show_prompt:
        print_answer(writer.prompt(query), end="")
        return 0
    with stdout_kept_clean():
        result, _ = writer.run(query)
    if result.answer is not None:
        print_answer(result.answer)
    return 3 if result.status == "max_depth" else EXIT_CODES[result.status]


def _answer_rows(flags: argparse.Namespace) -> int:
    piped = piped_text(MAX_FILE_BYTES) if str(flags.input) == "-" else None
    rows = row_queries(flags.input, flags.query or "", piped, flags.headings)
    console = Console()
    console(Notice(f"{len(rows)} rows, with the fields {', '.join(rows[0].fields)[:200]}"))
    writer = _writer(flags, lambda event: console(event) if isinstance(event, Notice) else None)
    if flags.show_prompt:
        print_answer(writer.prompt(rows[0].query), end="")
        return 0
    failed = writer.write_rows(rows, flags.output, flags.concurrency)
    console(Notice(f"{len(rows) - failed} of {len(rows)} rows are valid.", is_warning=failed > 0))
    return 3 if failed else 0


if __name__ == "__main__":
    exit_process(main())
