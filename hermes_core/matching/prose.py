"""Telling text that a model composes, as a sentence or SQL is, from a value that it copies."""

import re

from hermes_core.matching.text import codes_in

_SHORT_TEXT_WORDS = 8
_SQL_TOKEN = re.compile(r"(?s)'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/|(?<![\w.])\d[\d.]*")
_SQL_CHANGE = re.compile(
    r"(?is)(?:^|[;)]|\bbegin(?: transaction)?\b)\s*"
    r"(?:(?:insert|replace|merge)\s[\w\s]{0,30}?\binto\s"
    r"\S+\s*(?:[(]|values|select|set|using|as)|delete\s+(?:\w+\s+)?from\s"
    r"|update\s[^;']{1,200}?\bset\s+\S+\s*[=,])"
)


def is_prose(text: str) -> bool:
    """Whether a text is written rather than copied: a sentence or a statement, but no name."""
    words = [word.strip(",;:.!?'\"()") for word in text.split()]
    if re.search(r"[\u3002\uff01\uff1f]|[\u2e80-\u9fff]{12}|[^\W\d][!?]$", text):
        return True
    if len(words) < 2 or set(words) <= set(codes_in(text)):
        return False
    is_sentence = any(word.isalpha() and word.islower() for word in words[1:])
    is_small_name = len(words) == 2 and text.islower()
    is_long = len(words) > _SHORT_TEXT_WORDS and sum(map(str.isalpha, words)) * 2 > len(words)
    return (is_sentence and not is_small_name) or is_long or _is_statement(text)


def is_short_phrase(text: str) -> bool:
    return len(text.split()) <= _SHORT_TEXT_WORDS and not _is_statement(text)


def changes_rows(text: str) -> bool:
    """Whether the text holds an SQL statement that inserts, updates or deletes rows."""
    bare = _SQL_TOKEN.sub(lambda token: " " if token[0][0] in "-/" else "0", text)
    return bool(_SQL_CHANGE.search(bare))


def _is_statement(text: str) -> bool:
    """Whether the text looks like SQL, a shell command or program code."""
    return bool(changes_rows(text) or re.search(r"[=*|{\n]|\w\(| --?[a-z]", text.strip()))


def sql_literals(text: str) -> list[str]:
    """The texts and numbers in SQL, outside its comments."""
    tokens = [each for each in _SQL_TOKEN.findall(text) if not each.startswith(("--", "/*"))]
    return [each.strip("'").replace("''", "'") for each in tokens]
