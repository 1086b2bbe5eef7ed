"""What an answer claims that nothing bears out: a change, a name or an id. English only."""

import re
from collections.abc import Collection, Sequence
from datetime import date

from hermes_core.checks.dates import MONTHS, days_in
from hermes_core.checks.evidence import Evidence, tokens
from hermes_core.checks.provenance import Provenance
from hermes_core.checks.value_kinds import EMAIL, leaves, reads_by_name
from hermes_core.messages import JsonObject, Message, ToolResult, results_of_turn, to_json

_CHANGES = (
    "cancell?ed|booked|reserved|ordered|created|deleted|removed|updated|changed|added|saved|sent"
    "|(?:re)?scheduled|(?:re)?assigned|closed|recorded|paid|refunded|transferred|submitted|placed"
    "|enroll?ed|registered|moved|renamed|reset|set|logged|posted|emailed|turned o(?:n|ff)"
    "|(?:un)?locked"
)
_CLAIM = re.compile(
    r"\b(?:(?:has|have) (?:now |all |both )?been|I(?:'ve| have)?|(?:is|are) now|successfully)"
    rf" (?:now |just |successfully )*({_CHANGES})\b|\b({_CHANGES}) successfully",
    re.I,
)
_DOUBT = re.compile(r"\b(?:if|once|when|whether|after|until|no|not|nothing|cannot)\b|n't\b", re.I)
_IDENTIFIER = re.compile(
    rf"{EMAIL}|\b[A-Za-z]+[-_#]?\d{{3}}[\w-]*|\b[a-z]+_\w*\d\w*"
    r"|\b(?=(?:\d[ -]?){10})\d{3,5}(?:[ -]\d{3,6}){1,3}\b"  # a phone, but not 1914-1918
)
_NAME = re.compile(r"(?<![.!?:*\n] )(?<![*\n])(?<!^)\b[A-Z][a-z]+(?: [A-Z][a-z]+)+")


def unmade_change(
    answer: str, history: Sequence[Message], tools: Sequence[JsonObject], may_write: Collection[str]
) -> str | None:
    """The words that claim a change, if no tool that could have made it has succeeded."""
    done = [m for m in history if isinstance(m, ToolResult) and m.status == "ok"]
    functions = [tool["function"] for tool in tools]
    for sentence in re.split(r"(?<=[.!?])\s+|\n", answer.replace("\u2019", "'")):
        found = _CLAIM.search(sentence)
        if not found or sentence.endswith("?") or _DOUBT.search(sentence, 0, found.end()):
            continue
        stem = re.sub(r"l?ed$| o\w+$", "", (found[1] or found[2]).lower())[:6]
        if any(stem in str(value).lower() for each in done for _, value in leaves(each.content)):
            continue  # It reports what a tool said.
        fitting = {f["name"] for f in functions if stem in " ".join(tokens(f["name"])[:1])}
        writers = [each for each in done if each.call.name in may_write]
        might_have = [
            w
            for w in writers
            if not fitting or w.call.name in fitting or not reads_by_name(w.call.name)
        ]
        is_about_us = (
            fitting or results_of_turn(history) or re.search(r"\b(?:I|your?)\b", sentence, re.I)
        )
        if is_about_us and not might_have:
            return found[0]
    return None


def unsourced_values(answer: str, known: Provenance, tools: Sequence[JsonObject]) -> list[str]:
    """The answer's ids, contact details, names and dates that are in no query, result or prompt."""
    sources = [known.user, known.results, known.system, Evidence([to_json(tools)])]
    found = [*_IDENTIFIER.findall(answer), *_NAME.findall(answer)]
    dates = [spelling for day, spelling in days_in(answer) if day.year and known.results.text]
    dates = [each for each in dates if not any(s.gives("date", each) for s in sources)]
    is_new = [text for text in dict.fromkeys(found) if not _is_given(text, sources)]
    return is_new + [
        each for each in dates if not Evidence([str(date.today())]).gives("date", each)
    ]


def has_a_new_name(answer: str, known: Provenance) -> bool:
    """Even of one word, which may be general knowledge and so is no ground for a warning."""
    names = re.findall(r"(?<=\bis )[A-Z][a-z]+|(?<=\bis \W)[A-Z][a-z]+", answer)
    return any(
        n.lower() not in MONTHS and not _is_given(n, [known.user, known.results]) for n in names
    )


def copied_facts(answer: str, known: Provenance) -> list[str]:
    """Values of the examples that the answer repeats, and that could hardly be a coincidence."""
    said = Evidence([answer])
    told = [str(value) for _, value in leaves(known.examples.told)]
    telling = [t for t in told if re.search(r"\d\.\d|\d{3}|\d.*[a-z]|[a-z].*\d|\w \w|@", t, re.I)]
    telling += _IDENTIFIER.findall(known.examples.facts.text)
    sources = [known.user, known.results, known.system]
    is_new = [t for t in dict.fromkeys(telling) if said.holds(t) and not _is_given(t, sources)]
    return [text for text in is_new if not re.fullmatch(r"\d0+|(?:1\d|20)\d\d", text)]


def _is_given(text: str, sources: Sequence[Evidence]) -> bool:
    """A name is known by its last word, and depot_8 may be written for dep_8."""
    if re.fullmatch(r"\d+[ -][\d -]+", text):
        return any(source.gives("contact detail", text) for source in sources)
    spellings = [text, re.sub(r"^([a-z]{3})[a-z]+_", r"\1_", text)]
    wanted = spellings if re.search(r"[\d@]", text) else tokens(text)[-1:]
    return any(source.holds(each) for source in sources for each in wanted)
