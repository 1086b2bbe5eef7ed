"""Having a model put an outline into words, and keeping the task only if the words fit."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from hermes_core.assist.links import stems
from hermes_core.checks.evidence import Evidence
from hermes_core.checks.value_kinds import READING_VERBS, kind_of, name_words, names_an_identifier
from hermes_core.errors import RunError
from hermes_core.files.wording import PROMPTS
from hermes_core.files.yaml_files import YamlFile
from hermes_core.messages import JsonObject, ToolCall, to_json
from hermes_core.protocol import Backend
from hermes_core.record.database import IN_MEMORY
from hermes_core.tools.definition import Tool
from hermes_fc.evaluation.scoring.facts import states
from hermes_fc.tuning.chains import Chain, Outline
from hermes_fc.tuning.explore import rows
from jsonmode import JsonWriter

_REPLY_TOKENS = 120
_SENTENCE = {"type": "string"}


@cache
def texts() -> JsonObject:
    return YamlFile(PROMPTS / "tuning.yml", dict[str, Any]).value


class Writer:
    """`model` holds the settings of `backend`."""

    def __init__(self, backend: Backend, model: JsonObject) -> None:
        self._backend, self._model = backend, model

    def invent(self, tool: Tool, names: Sequence[str]) -> JsonObject:
        properties = {name: tool.parameters.get("properties", {}).get(name, {}) for name in names}
        only_those = {"properties": properties, "required": [*names], "additionalProperties": False}
        hints = {
            n: p.get("description") if type(p) is dict else None for n, p in properties.items()
        }
        wanted = ", ".join(f"{name} ({hint})" if hint else name for name, hint in hints.items())
        about = _say("values", name=tool.name, description=tool.description, names=wanted)
        values = self._ask("values", about, tool.parameters | only_those) or {}
        return {name: value for name, value in values.items() if value not in ("", name)}

    def task(self, outline: Outline) -> JsonObject | None:
        tries = (self._ask("request", _draft(outline), _SENTENCE, seed) for seed in (None, 1))
        if not (query := next((text for text in tries if text and _fits(text, outline)), None)):
            return None
        if not self._asks_for_its_facts(query, outline):
            return None
        if outline.missing:
            question = _say("asking", name=" ".join(name_words(outline.missing)))
            return {"query": query, "calls": [], "asks": True, "answer": question}
        calls = list(map(_as_data, outline.calls))
        task: JsonObject = {"query": query, "calls": calls}
        if outline.chains and (loose := _with_any_search_words(calls)) != calls:
            task["other_calls"] = [loose]
        if facts := list(map(str, outline.facts)):
            asked = _say("with_result", query=query, facts=", ".join(facts))
            said = self._ask("answer", asked, _SENTENCE) or ""
            task["facts"] = facts
            task |= {"answer": said} if all(states(said, fact) for fact in facts) else {}
        return task

    def _asks_for_its_facts(self, query: str, outline: Outline) -> bool:
        """A rewording may keep the wanted field's name, and yet ask for its neighbour."""
        last = outline.chains[0][-1] if outline.facts else None
        fields = [*rows(last.result.content)[0]] if last and last.field else []
        rivals = [name for name in fields if stems(name) & stems(query)]
        rivals = [name for name in rivals if not names_an_identifier(name)]
        if not last or set(rivals) <= {last.field}:
            return True
        asked = _say("with_fields", query=query, fields=", ".join(fields))
        return bool(self._ask("field", asked, {"enum": fields}) == last.field)

    def _ask(self, job: str, query: str, schema: JsonObject, seed: int | None = None) -> Any:
        written = texts()[job]
        examples = [e | {"answer": to_json(e["answer"])} for e in written.get("examples", [])]
        result, value = JsonWriter(
            schema,
            backend=self._backend,
            prompt={"Role": written["role"]},
            examples=examples,
            db=IN_MEMORY,
            extract=False,
            max_depth=0,
            max_new_tokens=_REPLY_TOKENS,
            seed=seed,
            temperature=0.7 if seed else 0,
            **self._model,
        ).run(query)
        if result.status == "interrupted":
            raise KeyboardInterrupt
        if result.status == "error":
            raise RunError(result.warnings[-1].message)
        return value


def _fits(query: str, outline: Outline) -> bool:
    said = Evidence([query])
    has_given = all(said.gives(kind_of(path, value), value) for path, value in outline.given)
    wanted = [stems(chain[-1].field) for chain in outline.chains if outline.facts]
    asks_for_them = all(words & stems(query) for words in wanted if words)
    return has_given and asks_for_them and not any(map(said.holds, outline.hidden))


def _as_data(call: ToolCall) -> JsonObject:
    return {"name": call.name, "arguments": call.arguments}


def _with_any_search_words(calls: list[JsonObject]) -> list[JsonObject]:
    """A search for a surname alone is as good, if the rest of the chain follows."""
    first, *rest = calls
    exact = {
        name: value
        for name, value in first["arguments"].items()
        if not (
            isinstance(value, str) and " " in value and kind_of(name, value) in ("name", "text")
        )
    }
    return [first | {"arguments": exact}, *rest]


def _draft(outline: Outline) -> str:
    """A small model rewrites a stiff sentence far better than it composes one."""
    if not outline.write:
        subjects = [
            _the(name_words(chain[-1].field) or ["result"]) + _say("of") + _subject(chain)
            for chain in outline.chains
        ]
        return _say("question", subjects=_say("and").join(subjects))
    values = [*map(_subject, outline.chains)]
    for name, value in outline.stated.items():
        words = [word for word in name_words(name) if word != "id"] or [name]
        values.append(f"{' '.join(words)} {to_json(value)}")
    said = ", ".join(values) + ". " * bool(values)
    said += _say("leave_out", name=" ".join(name_words(outline.missing))) * bool(outline.missing)
    action = " ".join(name_words(outline.write.name)).capitalize()
    return _say("write", action=action, values=said.strip())


def _subject(chain: Chain) -> str:
    """As in: the van of the booking "bk_17"."""
    given = chain[0].result.call.arguments
    subject, last = " ".join(map(to_json, given.values())), None
    ids = [next(filter(names_an_identifier, given), ""), *(step.field for step in chain)]
    for step, fed_by in zip(chain, ids, strict=False):
        own = [word for word in name_words(step.result.call.name) if word not in READING_VERBS]
        for words in filter(None, [name_words(fed_by)[:-1], own]):
            if (noun := stems(" ".join(words))) != last:
                subject = (_say("of") if last is not None else " ").join([_the(words), subject])
            last = noun
        subject += _say("picked", label=to_json(step.label)) if step.label else ""
    return subject.strip()


def _the(words: list[str]) -> str:
    return _say("the", noun=" ".join(words)).strip()


def _say(key: str, **values: object) -> str:
    return str(texts()["drafts"][key].format(**values))
