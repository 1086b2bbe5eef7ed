"""Builds what the model sees before a conversation: the system prompt, the tools and examples."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import fields, replace
from datetime import date
from functools import partial
from pathlib import Path
from string import Formatter
from typing import Any

from hermes_core.backends import open_backend
from hermes_core.cancel import Cancel
from hermes_core.errors import UsageError
from hermes_core.events import Listener, Notice, ignore
from hermes_core.fewshot.banks import (
    BY_QUERY,
    Bank,
    Entry,
    RunCall,
    ordered,
    read_bank,
    select_examples,
    suits_notes,
)
from hermes_core.fewshot.examples import JSON_MODE, Example
from hermes_core.fewshot.notes import as_notes, known_fields, with_result_fields
from hermes_core.files.config import with_config
from hermes_core.files.wording import PROMPTS, feedback
from hermes_core.files.yaml_files import YamlFile
from hermes_core.loop.context import MAX_CHARS_PER_TOKEN
from hermes_core.memo import Memo, once_per_object
from hermes_core.messages import JsonObject, Message, System
from hermes_core.prompting.chat_format import ChatFormat
from hermes_core.prompting.profiles import Profile, find_profile, named_file
from hermes_core.prompting.template_probe import ProbedTemplate
from hermes_core.protocol import Backend, Constraint, Request, Sampling
from hermes_core.settings import Settings

Examples = Sequence[JsonObject | Entry]
Prompt = Mapping[str, str] | Path | str  # sections, or a file of them
SECTION_ORDER = ("Role", "Objective", "Tools", "Examples", "Schema", "Instructions")
PLACEHOLDERS = ("date", "tools", "examples", "schema")
CALL_SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["name", "arguments"],
}
_FEW_CHARS_PER_TOKEN = 3  # Prose has about four, and JSON fewer.
_JSON_MODE: JsonObject = {
    "prompt": PROMPTS / "json_prompt.yml",
    "fewshot_file": PROMPTS / "json_examples.yml",
    "tell_date": False,
}


class Prompter:
    """Builds requests from the prompt files. With no backend, it only validates them.

    In order of precedence: flags, a profile that --profile names, the template, a matched profile.
    `examples` and `sections` take the place of files.
    """

    def __init__(
        self,
        settings: Settings,
        backend: Backend | None = None,
        emit: Listener = ignore,
        *,
        json_mode: bool = False,
        examples: Examples | None = None,
        sections: Mapping[str, str] | None = None,
        result_fields: Mapping[str, Sequence[str]] | None = None,
        server_instructions: Sequence[str] = (),
    ) -> None:
        self._settings, self._emit, self._result_fields = settings, emit, result_fields or {}
        self._added = dict.fromkeys(filter(None, [*server_instructions, settings.instructions]))
        self._remade = partial(
            Prompter,
            backend=backend,
            sections=sections,
            result_fields=result_fields,
            server_instructions=server_instructions,
        )
        template = backend.template if backend else None
        probed = partial(ProbedTemplate, think=bool(settings.think), today=settings.today)
        learned = (
            probed(template, only_hermes=settings.call_format == "hermes") if template else None
        )
        model_name = backend.model_name if backend else settings.model_path or ""
        chosen = settings.profile or (None if settings.api_mode == "hermes" else "native")
        profile_name, profile = find_profile(chosen, model_name, template)
        if json_mode:
            profile_name, profile = JSON_MODE, Profile(**_JSON_MODE)
        given = settings.model_dump(include=set(Profile.model_fields), exclude_none=True)
        profile = profile.model_copy(update=given)

        knows_tools = bool(learned and learned.syntax)
        native = (profile.native_prompt or PROMPTS / "native_prompt.yml") if knows_tools else None
        self._sections = read_prompt(
            sections or profile.prompt or native or PROMPTS / "sys_prompt.yml"
        )
        self._parts = YamlFile(PROMPTS / "parts.yml", dict[str, str]).value
        source = profile.fewshot_file or PROMPTS / "examples.yml"
        self._entries = read_bank(source if examples is None else examples, self._warn)
        for_any = (e for e in self._entries if isinstance(e, Example) and not e.only_with)
        if json_mode and backend and any(example.rounds for example in for_any):
            self._warn("these examples call tools, and JSON mode has none")
        are_own = bool(settings.fewshot_file) or examples is not None
        profile = self._with_example_defaults(profile, are_own=are_own, json_mode=json_mode)
        self._examples_in_system = self._has_plain_text() or profile.fewshot_style != "turns"
        if profile.scratch_pad or self._mentions("<scratch_pad>") or self._mentions("<think>"):
            profile = profile.with_dialect(may_reason=True)
        lists_tools = knows_tools and not self._mentions("{tools}")
        # A prompt with {tools} asks for Hermes calls.
        if template and learned and knows_tools and not lists_tools:
            learned = probed(template, only_hermes=True)
        is_role_chosen = chosen and "result_role" in profile.dialect.model_fields_set
        if learned and learned.result_role and not is_role_chosen:
            profile = profile.with_dialect(result_role=learned.result_role)
        self._profile = profile
        self._bank = Bank(self._entries if profile.num_fewshot else [], self._warn)
        self._requests, self._as_text = Memo[Request](100_000), once_per_object(self._written_out)

        self.format = ChatFormat(profile, learned, lists_tools=lists_tools, warn=self._warn)
        if backend:
            emit(Notice(f"{backend.description}; {self.format}; profile: {profile_name}"))
            for caveat in self.format.caveats(wants_calls=not json_mode):
                self._warn(caveat)

    def request(
        self,
        query: str,
        tools: Sequence[JsonObject] = (),
        json_schema: JsonObject | None = None,
        run: RunCall | None = None,
    ) -> Request:
        """The request up to the first user message.

        `query` only guides the choice of examples, and `run` makes their calls.
        """
        examples = self._bank.with_results(self.examples_for(query, tools, json_schema), tools, run)
        chosen = [(id(example), example.query) for example in examples]  # The bank keeps them all.
        key = chosen, tools, json_schema, date.today()
        request = self._requests.get(
            key, lambda: self._request(examples, *deepcopy((tools, json_schema)))
        )
        return replace(request, cancel=Cancel())

    def _request(
        self,
        examples: Sequence[Example],
        tools: Sequence[JsonObject],
        json_schema: JsonObject | None,
    ) -> Request:
        settings, profile = self._settings, self._profile
        self._refuse_if_hopeless(examples)
        tools = with_result_fields(tools, known_fields(self._result_fields, examples))
        messages: list[Message] = []
        if not self._examples_in_system:
            messages = [m for e in examples for m in e.messages(scratch_pad=profile.scratch_pad)]
        pasted = examples if self._examples_in_system else []
        messages.insert(0, System(self._system(tools, json_schema, pasted)))
        static_messages = len(messages)
        if settings.fewshot_select in BY_QUERY and examples:
            static_messages = 0 if pasted else 1
        sampling = settings.model_dump(include={field.name for field in fields(Sampling)})
        constraint = Constraint(json_schema=json_schema, enforced=settings.grammar)
        return Request(
            self.format,
            messages,
            tools,
            constraint,
            Sampling(**sampling),
            static_messages,
            examples=[example.example or example.query for example in examples],
            example_messages=[example.every_message() for example in examples],
            instructions=self._system((), None, ()),
        )

    def examples_for(
        self, query: str, tools: Sequence[JsonObject] = (), json_schema: JsonObject | None = None
    ) -> list[Example]:
        names = [tool["function"]["name"] for tool in tools] if json_schema is None else [JSON_MODE]
        bank = [example for example in self._bank.examples if example.only_with in (None, *names)]
        settings, count = self._settings, self._profile.num_fewshot
        chosen = select_examples(bank, count, settings.fewshot_select, query, settings.example_seed)
        return ordered(chosen, settings.fewshot_order, settings.example_seed)

    def with_example(self, example: Example) -> "Prompter":
        count = self._profile.num_fewshot
        settings = self._settings.model_copy(update={"num_fewshot": count + 1})
        return self._remade(settings, examples=[example, *(self._entries if count else ())])

    def sources(self) -> JsonObject:
        """All that the files gave, for telling later whether a prompt is still the same."""
        paths = {"prompt", "native_prompt", "fewshot_file"}
        return {
            "profile": self._profile.model_dump(mode="json", exclude=paths),
            "sections": self._sections,
            "parts": self._parts,
            "feedback": feedback().value,
            "examples": [e.model_dump(mode="json", exclude_defaults=True) for e in self._entries],
        }

    def _with_example_defaults(
        self, profile: Profile, *, are_own: bool, json_mode: bool
    ) -> Profile:
        """Settle how many examples are shown, and in which style. A user's own are all shown."""
        if self._has_plain_text() and self._settings.fewshot_style == "turns":
            raise UsageError(f"{profile.fewshot_file} holds plain text: use --fewshot_style system")
        suit_notes = are_own and any(map(suits_notes, self._entries))
        style = profile.fewshot_style or ("notes" if suit_notes else "turns")
        if json_mode and style == "notes":  # It has no calls to take notes of.
            style = "turns"
        there = len(self._entries)
        count = there if are_own and self._settings.num_fewshot is None else profile.num_fewshot
        if count > there:
            raise UsageError(f"--num_fewshot is {count}, but there are only {there} examples")
        return profile.model_copy(update={"fewshot_style": style, "num_fewshot": count})

    def _has_plain_text(self) -> bool:
        return any(isinstance(e, Example) and e.example is not None for e in self._entries)

    def _refuse_if_hopeless(self, examples: Sequence[Example]) -> None:
        """Refuse examples that plainly cannot fit, without spending minutes counting tokens."""
        context, size = self._settings.max_context, 0
        for counted, example in enumerate(examples, start=1):
            size += len(self._as_text(example))
            if size > MAX_CHARS_PER_TOKEN * context:
                tokens = size * len(examples) // counted // _FEW_CHARS_PER_TOKEN
                raise UsageError(
                    f"{len(examples):,} examples cannot fit in {context} tokens: choose a few with "
                    f"--num_fewshot, or give about --max_context {tokens + context}"
                )

    def _system(
        self,
        tools: Sequence[JsonObject],
        json_schema: JsonObject | None,
        examples: Sequence[Example],
    ) -> str:
        sections = [text for name, text in self._sections.items() if examples or name != "Examples"]
        are_notes = self._profile.fewshot_style == "notes"
        if examples and not self._mentions("{examples}"):
            sections.append(self._parts["notes" if are_notes else "examples"])
        if self._profile.scratch_pad and not self._mentions("<scratch_pad>"):
            sections.append(self._parts["scratch_pad"])
        escape = self.format.escape
        values = {
            "date": self._settings.today or date.today(),
            "tools": escape.json(self.format.listed(tools)),
            "examples": ("\n" if are_notes else "\n\n").join(map(self._as_text, examples)),
            "schema": escape.json(CALL_SCHEMA if json_schema is None else json_schema),
        }
        texts = [section.strip().format(**values) for section in sections]
        texts += map(escape.text, self._added)
        if self._profile.tell_date and not self._mentions("{date}"):
            texts.append(self._parts["date"].format(**values))  # Last, as it changes each day.
        return "\n".join(texts)

    def _written_out(self, example: Example) -> str:
        if example.example is not None:
            return example.example
        if self._profile.fewshot_style == "notes":
            return self.format.escape.text(as_notes(example))
        messages = example.messages(scratch_pad=self._profile.scratch_pad)
        turns = self.format.turns(messages)
        return "\n".join(f"{turn['role'].title()}: {turn['content']}" for turn in turns)

    def _mentions(self, text: str) -> bool:
        return any(text in section for section in self._sections.values())

    def _warn(self, text: str) -> None:
        self._emit(Notice(text, is_warning=True))


def settings_and_sections(
    given: JsonObject, prompt: Prompt | None
) -> tuple[Settings, Mapping[str, str] | None]:
    """A caller's settings on top of their config. A prompt that is a file is one of them."""
    if isinstance(prompt, Mapping):
        return Settings.of(with_config(given)), prompt
    return Settings.of(with_config(given | {"prompt": prompt} if prompt else given)), None


def open_model(
    settings: Settings, emit: Listener, backend: Backend | None = None, **options: Any
) -> tuple[Backend, Prompter]:
    """The model, with no weights loaded yet, and the prompter for its profile."""
    if backend is None:
        # The default model is known only after the slow import of torch; a bad file need not wait.
        Prompter(settings, **options)
        backend = open_backend(settings.for_model(), template_file(settings.chat_template), emit)
    return backend, Prompter(settings, backend, emit, **options)


def template_file(chat_template: str | None) -> Path | None:
    """The Jinja file that --chat_template names, or None for the tokenizer's own."""
    if chat_template is None or chat_template == "model":
        return None
    return named_file(chat_template, PROMPTS / "templates", ".j2", "--chat_template")


def read_prompt(source: Path | Mapping[str, str]) -> dict[str, str]:
    """A prompt's sections: the usual six in their order, then any others as written."""
    file = YamlFile(source, dict[str, str | None]) if isinstance(source, Path) else None
    written: Any = file.value if file else source
    names = dict.fromkeys([*SECTION_ORDER, *written])
    sections = {name: text for name in names if (text := written.get(name))}
    advice = f"write a literal brace twice; the placeholders are {', '.join(PLACEHOLDERS)}"
    for name, text in sections.items():
        try:
            for _, placeholder, *_ in Formatter().parse(text):
                if placeholder not in (None, *PLACEHOLDERS):
                    raise ValueError(f"{{{placeholder}}} is not a placeholder")
            text.format(**dict.fromkeys(PLACEHOLDERS, ""))
        except (ValueError, KeyError, TypeError) as error:
            cause = f"in {name}, {error}; {advice}"
            raise file.error([name], cause) if file else UsageError(f"prompt: {cause}") from error
    return sections
