"""What kind of thing an argument is, from its shape and its parameter's name."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from hermes_core.checks.dates import days_in

ValueKind = Literal["identifier", "contact detail", "date", "quantity", "name", "text"]
EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_PHONE = r"\+?\(?\d[\d ().-]{5,}\d"
_PLACEHOLDER = r"<[^<>]*(?:_|\bid\b|\bfrom\b)[^<>]*>|[{\[$]+[\w .-]+[}\]]+"
_IDENTIFIERS = {"id", "ids", "uuid", "key", "sku", "number", "no", "ref", "reference", "login"}
_CONTACTS = {"email", "phone", "telephone", "mobile", "address", "username", "iban"}
READING_VERBS = {"get", "find", "search", "list", "lookup", "look", "fetch", "read", "show"}
_PEOPLE = {
    *("customer", "client", "user", "patient", "guest", "recipient", "contact", "owner"),
    *("assignee", "employee", "member", "person", "attendees", "passenger", "student", "to"),
}
_PROSE = {
    *("note", "notes", "text", "body", "message", "content", "comment", "description", "subject"),
    *("title", "reason", "summary", "code", "command", "script", "query", "sql", "expression"),
}


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each text and number in some data, with its path, such as items[0].sku."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from leaves(item, f"{path}[{number}]")
    elif type(value) in (int, float) or (isinstance(value, str) and value.strip()):
        yield path, value


def field_name(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path).rpartition(".")[2]


def name_words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_an_identifier(name: str) -> bool:
    return bool(_IDENTIFIERS.intersection(name_words(name)[-1:]))


def kind_of(path: str, value: str | float) -> ValueKind:
    words = name_words(field_name(path)) or [""]
    names_an_id = names_an_identifier(field_name(path))
    if not isinstance(value, str):
        return "identifier" if names_an_id and words[-1] != "number" else "quantity"
    value = value.strip()
    if not names_an_id and any(len(spelling) * 3 > len(value) for _, spelling in days_in(value)):
        return "date"
    if re.fullmatch(r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?", value, re.I):
        return "date"
    if re.fullmatch(f"{EMAIL}|{_PHONE}", value) or (
        _CONTACTS & {words[-1], words[0]} and not _PROSE & {*words}
    ):
        return "contact detail"
    if names_an_id or re.fullmatch(_PLACEHOLDER, value) or words[-1] in ("symbol", "ticker"):
        return "identifier"
    if re.fullmatch(r"-?\d+(\.\d+)?", value) and not _PROSE & {*words}:
        return "quantity"
    is_a_code = re.fullmatch(
        r"[^\W\d]+[-_#]?\d[\w-]*|[\da-f-]{8,}(?<=[\da-f])", value
    ) and re.search(r"\d", value)
    if is_a_code and not (_PROSE - {"code"}) & {*words}:
        return "identifier"
    is_about_a_person = words[-1] in _PEOPLE or (
        words[-1] == "name" and (len(words) == 1 or words[0] in _PEOPLE)
    )
    return "name" if is_about_a_person and value.istitle() else "text"


def reads_by_name(tool: str) -> bool:
    """A tool that is not marked may write, but one called get_order has cancelled nothing."""
    return bool(READING_VERBS.intersection(name_words(tool)[:2]))
