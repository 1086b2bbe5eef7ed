"""Tracing each value of a call to its source. A name never rules a source out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import combinations, pairwise, product
from typing import Any

from hermes_core.guard.consent import is_yes
from hermes_core.guard.conventions import Conventions
from hermes_core.matching.evidence import Evidence
from hermes_core.matching.moments import as_dates, in_zones, is_moment, moment_of
from hermes_core.matching.numbers import as_number
from hermes_core.matching.prose import changes_rows, is_prose, is_short_phrase, sql_literals
from hermes_core.matching.text import whole
from hermes_core.matching.units import DAY_SECONDS, Unit, named_units, unit_of
from hermes_core.memo import Memo
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    Source,
    ToolCall,
    ToolResult,
    field_name,
    is_query,
    leaves,
)
from hermes_core.tools.schemas import schemas_at

_SAMPLES = re.compile(r"(?is)(?:e\.g\.|\beg\b|example|such as|\blike\b).*?(?=default|\. |$)")
_SCALE = re.compile(r"\b(\d) ?(?:to|and|-) ?(\d|10)\b")  # as in "from 1 to 5"
_STANDARD_CODE = re.compile("[A-Z]{2,5}")  # as of an airport, a share or a currency
_ALWAYS_KNOWN = ("true", "false", ".", "..")
# Among many numbers some pair gives almost any value, so only the latest few are operands.
_MOST_OPERANDS = 6
_data_memo, _conventions_memo = Memo[Any](), Memo[Conventions]()


class Sources:
    """What a conversation, its instructions and its examples give the model to draw on."""

    def __init__(
        self,
        history: Sequence[Message],
        instructions: str = "",
        examples: Conventions | None = None,
        today: date | None = None,
    ) -> None:
        self._today = today = today or date.today()
        self._result_data = [_remembered_data(m) for m in history if isinstance(m, ToolResult)]
        said = list(_users_words(history))
        self.user = Evidence(said, spoken=True, today=today)
        self._latest_words = Evidence(said[-2:], spoken=True)
        self.results = Evidence(self._result_data, today=today)
        # Every prompt has today's date, which is no reason to choose it.
        self.instructions = Evidence([instructions.replace(str(today), "", 1)], today=today)
        self.examples = examples or Conventions()

    def traced(self, call: ToolCall, function: JsonObject) -> ToolCall:
        """The call with its `sources`. `function` is its tool's description and parameters."""
        if call.fault:
            return call
        values = leaves(call.arguments)
        return replace(call, sources={p: self.source(p, v, function) for p, v in values})

    def source(self, path: str, value: Any, function: JsonObject) -> Source:
        schemas = list(schemas_at(path, function.get("parameters", {})))
        name, described, units = field_name(path), _described(schemas), self.units(path, function)
        # Whatever unit the name suggests, a value that stands there as it is has a source.
        if self.user.gives(value) or (units and self.user.gives(value, units)):
            return "user"
        if self.results.gives(value) or (units and self.results.gives(value, units)):
            return "result"
        offered = _offered(schemas, f"{described}. {function.get('description', '')}")
        if offered.gives(value) or value in _ALWAYS_KNOWN:
            return "schema"
        if self.instructions.gives(value, units):
            return "system"
        if self.examples.allows_spelling(name, value, self.user):
            return "convention"
        shown = [described, [schema.get("examples") for schema in schemas]]
        if self._is_worked_out(value, units, offered) or self._is_respelled(
            path, str(value), shown
        ):
            return "user"
        if isinstance(value, str) and (source := self._source_of_parts(path, value, function)):
            return source
        return "example_fact" if self.examples.not_reusable.gives(value) else "nowhere"

    def units(self, path: str, function: JsonObject) -> list[Unit]:
        """The units that a parameter's name, its description or an example suggests."""
        name, schemas = field_name(path), schemas_at(path, function.get("parameters", {}))
        shown = self.examples.units[function.get("name", ""), name]
        return named_units(name, _described(schemas)) or shown

    def _source_of_parts(self, path: str, text: str, function: JsonObject) -> Source | None:
        """The source of a path, a list, SQL or the like, if each of its parts has one."""
        if changes_rows(text):  # Its ids, amounts and dates are values like any other.
            parts = [each for each in sql_literals(text) if re.search(r"[2-9@]|\d\d", each)]
        elif is_prose(text):
            words = text.split() if is_short_phrase(text) else []
            parts = [word for word in words if re.search(r"[\d@]", word)]
        elif is_moment(text) or as_number(text):
            return None
        else:
            parts = [part.strip() for part in re.split(r"[,;<>/\\]|^\W+", text)]
            parts = [part for part in parts if re.search(r"\w", part)]
        if parts == [text] or not (parts or is_prose(text)):
            return None
        found = [self.source(path, part.strip(",;:.!?()"), function) for part in parts]
        if "nowhere" in found or "example_fact" in found:
            return None
        return "prose" if is_prose(text) else found[-1]

    def _is_worked_out(self, value: Any, units: Sequence[Unit], offered: Evidence) -> bool:
        """Whether one step of arithmetic gives it, from known numbers, dates or durations."""
        if is_moment(value):
            zones = self.user.zones or self.results.zones
            return any(map(self._is_shifted, in_zones(value, zones)))
        if not (number := as_number(value)) or not number.readings:
            return False
        wanted = number.readings[0]
        spans = [n * Decimal(u.size) for n, u in self.user.measures if u and u.dimension == "time"]
        totals = {float(a + b) for a, b in pairwise(spans)}  # as in 1 hour 30 minutes
        totals |= self.user.durations
        if any(float(wanted) * u.size in totals for u in units if u.dimension == "time"):
            return True
        return wanted not in (0, 1) and wanted in self._computable(offered)

    def _computable(self, offered: Evidence) -> set[Decimal]:
        said = [size for size, _ in self._latest_words.measures][-_MOST_OPERANDS:]
        columns = [column for data in self._result_data[-3:] for column in _columns(data)]
        found = [size for column in columns for size in column][-_MOST_OPERANDS:]
        limits = [size for size, unit in offered.measures if unit]  # as in "holds 50 litres"
        pairs = [*combinations([*said, *found], 2), *product(limits, [*said, *found])]
        computed = [*found, *(size.to_integral_value() for size in found)]  # rounded
        for group in (*pairs, said, *columns):
            # A long number that is a little off is far more often miscopied than added to.
            if group[1:] and min(map(abs, group)) * 1000 > max(map(abs, group)):
                computed += [sum(group, Decimal()), max(group) - min(group)]
        for a, b in pairs:
            if not {a, b} & {0, 10, 100, 1000}:  # Or a misplaced decimal point would pass.
                computed += [a * b, a / b, b / a]
        shares = [size / 100 for size, unit in self.user.measures if unit == unit_of("%")]
        for share, size in product(shares[-_MOST_OPERANDS:], [*said, *found]):
            computed += [size * share, size * (1 + share), size * (1 - share)]
        return {Decimal(f"{size:.2f}") for size in computed}

    def _is_shifted(self, value: str) -> bool:
        days, time = moment_of(value)
        known, spans = (self.user, self.results, self.instructions), self.user.durations
        stated = as_dates((day for each in known for day in each.days), self._today)
        pairs = product(as_dates(days, self._today), [self._today, *stated])
        gaps = {abs((day - start).days) * DAY_SECONDS for day, start in pairs}
        has_day = not days or any(each.gives_day(day) for each in known for day in days)
        times = {minutes for each in known for minutes in each.times}
        has_time = time is None or any(abs(time - t) * 60 in {0, *spans} for t in times)
        return has_time and (has_day or bool(gaps & spans))

    def _is_respelled(self, path: str, text: str, described: Any) -> bool:
        """Whether it respells the user's words, as Taxes does "tax", and TX does "Texas".

        "first-class" gives first where the schema speaks of a class, and "parcel 4471" gives
        PX-4471 where the schema or an example shows a PX-1000.
        """
        if _STANDARD_CODE.fullmatch(text):
            # At the start of a sentence, a capital does not make a word a name.
            inside = re.sub(r"(?:^|[.!?|] )[A-Z][a-z]+,? (?=[a-z\d])", " ", self.user.text)
            names = re.findall(rf"\b{text[0]}\w+(?: [A-Z]\w+)*", inside)
            return any(set(text) <= set(name.upper()) for name in names)
        if re.fullmatch(r"[^\W\d]+(?:[ ',-]+[^\W\d]+){1,3}", text) and not is_prose(text):
            return all(map(self.user.holds, text.replace(",", " ").split()))  # a name, in parts
        if text.isalpha():
            stem = re.sub(r"(?i)(?<=\w{3})e?s$", "", text)
            word = rf"(?i)(?<![\w.@-]){stem}e?s?(?:-(\w+))?(?![\w@-]|\.\w)"
            tails = re.findall(word, self.user.text)
            return any(not tail or Evidence([described]).holds(tail) for tail in tails)
        found = re.fullmatch(r"(\D+)(\d+)(\D*)", text)
        if not found or not self.user.gives(found[2].lstrip("0")):
            return False
        shown = Evidence([described, self.examples.arguments[field_name(path)]]).text
        return bool(re.search(rf"(?<!\w){re.escape(found[1])}\d+{re.escape(found[3])}", shown))


def conventions_of(examples: Sequence[Sequence[Message]]) -> Conventions:
    return _conventions_memo.get(examples, partial(_learned_from, examples))


def _learned_from(examples: Sequence[Sequence[Message]]) -> Conventions:
    """Learn conventions. What an example's own query or results give is not reusable."""
    found = Conventions()
    messages = [message for example in examples for message in example]
    specific = [m.content for m in messages if is_query(m) or isinstance(m, ToolResult)]
    for call, before in (each for example in examples for each in _calls_in(example)):
        earlier = Sources(before)
        # A result that is left out may have given any value.
        has_gap = any(isinstance(m, ToolResult) and m.content is None for m in before)
        for path, value in leaves(call.arguments):
            name = field_name(path)
            found.arguments[name].append(value)
            earlier.examples.arguments[name] = [value]  # So that PX-1 counts as "parcel 1".
            is_specific = found.learn_unit(call.name, name, value, earlier.user) or is_moment(value)
            is_specific = is_specific or has_gap or earlier.source(path, value, {}) != "nowhere"
            if is_specific or not found.learn_spelling(name, value, earlier.user):
                specific.append(value)
    found.not_reusable = Evidence(specific)
    return found


def _calls_in(messages: Sequence[Message]) -> Iterator[tuple[ToolCall, Sequence[Message]]]:
    """Each call, with the messages before it."""
    for number, reply in enumerate(messages):
        for call in reply.calls if isinstance(reply, Assistant) else ():
            yield call, messages[:number]


def _described(schemas: Iterable[JsonObject]) -> str:
    return " ".join(str(schema.get("description", "")) for schema in schemas)


def _offered(schemas: Sequence[JsonObject], described: str) -> Evidence:
    """A schema's choices, defaults and words, but not its samples, which small models copy."""
    choices = [schema.get(key) for schema in schemas for key in ("enum", "const", "default")]
    scales = [list(range(int(low), int(high))) for low, high in _SCALE.findall(described)]
    return Evidence([choices, scales, _SAMPLES.sub("", described)])


def _users_words(history: Sequence[Message]) -> Iterator[str]:
    """The user's queries, each answer that they said yes to, and each reason given for a no."""
    for before, message in pairwise([Assistant(), *history]):
        if isinstance(message, ToolResult) and message.rule == "refused_by_user":
            yield message.note
        elif is_query(message):
            # A yes to the runner's own question is for that one call.
            if isinstance(before, Assistant) and not before.by_runner and is_yes(message.content):
                yield before.content
            yield message.content


def _remembered_data(result: ToolResult) -> Any:
    key = result.call.arguments, result.content, result.status, result.may_write
    return _data_memo.get(key, partial(_data_of, result))


def _data_of(result: ToolResult) -> Any:
    """A result's data and keys, but not its echo of what the model sent, which may be a guess."""
    if result.status not in ("ok", "error"):
        return None
    sent = [value for _, value in leaves(result.call.arguments) if not is_prose(str(value))]
    if result.status == "ok" and result.may_write:  # Trust a successful write's arguments.
        return [sent, list(_keys(result.content)), result.content]
    # A look-up that works confirms a standard code, which a model may know by heart.
    codes = [] if result.failed_or_empty else [v for v in sent if _STANDARD_CODE.fullmatch(str(v))]
    echoes = [whole(str(value)) for value in sent]

    def without_echoes(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: without_echoes(item) for key, item in data.items()}
        if isinstance(data, list):
            return list(map(without_echoes, data))
        for echo in echoes if isinstance(data, str) else ():
            data = " ; ".join(echo.split(data))
        return None if data in sent else data

    return [codes, without_echoes([list(_keys(result.content)), result.content])]


def _keys(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        yield from data
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        yield from _keys(item)


def _columns(data: Any) -> list[list[Decimal]]:
    """The numbers of each field, as a column of a table has them."""
    columns = defaultdict[str, list[Decimal]](list)
    for path, value in leaves(data):
        columns[field_name(path)] += [size for size, _ in Evidence([value]).measures]
    return list(columns.values())
