"""Builds what the model sees before a conversation: the system prompt, the tools and examples."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from string import Formatter

from hermes_core.backends import open_backend
from hermes_core.errors import UsageError
from hermes_core.events import Listener
from hermes_core.files.yaml_files import YamlFile
from hermes_core.messages import JsonObject, Message, System, User
from hermes_core.prompting.escaping import Escaper
from hermes_core.prompting.examples import Example, select_examples
from hermes_core.prompting.profiles import Profile, find_profile, named_file
from hermes_core.protocol import Backend, Constraint, Request, Sampling
from hermes_core.settings import Settings
from hermes_core.tools.schemas import map_schema

PROMPTS = Path(__file__).parent / "prompts"
SECTION_ORDER = ("Role", "Objective", "Tools", "Examples", "Schema", "Instructions")
PLACEHOLDERS = ("date", "tools", "examples", "schema")
CALL_SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["name", "arguments"],
}


class Prompter:
    """Reads and checks the prompt files once. A setting that is given wins over the profile."""

    def __init__(self, settings: Settings, model_name: str, *, json_mode: bool = False) -> None:
        self._settings = settings
        chosen = settings.profile or (None if settings.api_mode == "hermes" else "native")
        profile = find_profile(PROMPTS / "profiles", chosen, model_name)
        if json_mode:
            profile = Profile(
                prompt=PROMPTS / "json_prompt.yml",
                fewshot_file=PROMPTS / "json_examples.yml",
                tell_date=False,
            )
        given = settings.model_dump(include=set(Profile.model_fields), exclude_none=True)
        self._profile = profile = profile.model_copy(update=given)
        self._sections = read_prompt(profile.prompt or PROMPTS / "sys_prompt.yml")
        self._parts = YamlFile(PROMPTS / "parts.yml", dict[str, str]).value
        self._bank = YamlFile(profile.fewshot_file or PROMPTS / "examples.yml", list[Example]).value
        is_plain_text = any(example.example is not None for example in self._bank)
        if is_plain_text and settings.fewshot_style == "turns":
            raise UsageError(f"{profile.fewshot_file} holds plain text: use --fewshot_style system")
        self._examples_in_system = is_plain_text or profile.fewshot_style == "system"
        if settings.num_fewshot is None and settings.fewshot_file:
            self._profile = profile.model_copy(update={"num_fewshot": len(self._bank)})
        self._dialect = profile.dialect
        if profile.scratch_pad or self._mentions("<scratch_pad>") or self._mentions("<think>"):
            self._dialect = profile.dialect.model_copy(update={"may_reason": True})
        self._choose_examples("")  # Too large a count is refused now, not after loading.

    def request(
        self,
        backend: Backend,
        query: str,
        tools: Sequence[JsonObject] = (),
        json_schema: JsonObject | None = None,
    ) -> Request:
        """The request up to the first user message. `query` only guides the choice of examples."""
        settings, profile = self._settings, self._profile
        examples = self._choose_examples(query)
        messages: list[Message] = []
        if not self._examples_in_system:
            messages = [m for e in examples for m in e.messages(scratch_pad=profile.scratch_pad)]
        pasted = examples if self._examples_in_system else []
        messages.insert(0, System(self._system(backend.escape, tools, json_schema, pasted)))
        static_messages = len(messages)
        if settings.fewshot_select == "similar" and examples:
            static_messages = 0 if pasted else 1
        if profile.tell_date and not self._mentions("{date}"):
            messages.append(User(self._parts["date"].format(date=date.today()), by_runner=True))
        return Request(
            messages,
            tools,
            Constraint(json_schema=json_schema, enforced=settings.grammar),
            Sampling(settings.max_new_tokens, settings.temperature, seed=settings.seed),
            self._dialect,
            static_messages,
        )

    def sources(self) -> JsonObject:
        """All that the files gave, for telling later whether a prompt is still the same."""
        return {
            "profile": self._profile.model_dump(mode="json", exclude={"prompt", "fewshot_file"}),
            "sections": self._sections,
            "parts": self._parts,
            "examples": [e.model_dump(mode="json", exclude_defaults=True) for e in self._bank],
        }

    def _system(
        self,
        escape: Escaper,
        tools: Sequence[JsonObject],
        json_schema: JsonObject | None,
        examples: Sequence[Example],
    ) -> str:
        sections = [text for name, text in self._sections.items() if examples or name != "Examples"]
        if examples and not self._mentions("{examples}"):
            sections.append(self._parts["examples"])
        if self._profile.scratch_pad and not self._mentions("<scratch_pad>"):
            sections.append(self._parts["scratch_pad"])
        listed = [
            _brief(tool) if self._profile.wrap_tools else _brief(tool)["function"] for tool in tools
        ]
        values = {
            "date": date.today(),
            "tools": escape.json(listed),
            "examples": "\n\n".join(self._as_text(example, escape) for example in examples),
            "schema": escape.json(CALL_SCHEMA if json_schema is None else json_schema),
        }
        return "\n".join(section.strip().format(**values) for section in sections)

    def _as_text(self, example: Example, escape: Escaper) -> str:
        if example.example is not None:
            return example.example
        messages = example.messages(scratch_pad=self._profile.scratch_pad)
        turns = self._dialect.turns(messages, escape)
        return "\n".join(f"{turn['role'].title()}: {turn['content']}" for turn in turns)

    def _choose_examples(self, query: str) -> list[Example]:
        method, seed = self._settings.fewshot_select, self._settings.seed
        return select_examples(self._bank, self._profile.num_fewshot, method, query, seed)

    def _mentions(self, text: str) -> bool:
        return any(text in section for section in self._sections.values())


def open_model(
    settings: Settings, emit: Listener, backend: Backend | None = None, *, json_mode: bool = False
) -> tuple[Backend, Prompter]:
    """The model, with no weights loaded yet, and the prompter for its profile."""
    if backend is None:
        # The default model is known only after the slow import of torch; a bad file need not wait.
        Prompter(settings, settings.model_path or "", json_mode=json_mode)
        backend = open_backend(settings.for_model(), template_file(settings.chat_template), emit)
    return backend, Prompter(settings, backend.model_name, json_mode=json_mode)


def template_file(chat_template: str) -> Path | None:
    """The Jinja file that --chat_template names, or None for the tokenizer's own."""
    if chat_template == "model":
        return None
    return named_file(chat_template, PROMPTS / "templates", ".j2", "--chat_template")


def read_prompt(path: Path) -> dict[str, str]:
    """A prompt's sections: the usual six in their order, then any others as written."""
    file = YamlFile(path, dict[str, str | None])
    names = dict.fromkeys([*SECTION_ORDER, *file.value])
    sections = {name: text for name in names if (text := file.value.get(name))}
    advice = f"write a literal brace twice; the placeholders are {', '.join(PLACEHOLDERS)}"
    for name, text in sections.items():
        try:
            for _, placeholder, *_ in Formatter().parse(text):
                if placeholder not in (None, *PLACEHOLDERS):
                    raise ValueError(f"{{{placeholder}}} is not a placeholder")
            text.format(**dict.fromkeys(PLACEHOLDERS, ""))
        except (ValueError, KeyError) as error:
            raise file.error([name], f"in {name}, {error}; {advice}") from error
    return sections


def _brief(tool: JsonObject) -> JsonObject:
    """The schema without what costs tokens and tells the model nothing."""

    def trim(node: JsonObject) -> JsonObject:
        noise = [("additionalProperties", False), ("default", None), ("description", "")]
        type_first = sorted(node.items(), key=lambda pair: pair[0] != "type")
        return dict(pair for pair in type_first if pair not in noise)

    function = tool["function"]
    return tool | {"function": function | {"parameters": map_schema(function["parameters"], trim)}}
