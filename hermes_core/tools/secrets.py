"""Secrets are known from the place in which they are given, and masked wherever they return."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import unquote, unquote_plus

MASK = "[secret]"
_SECRET_WORD = re.compile(
    r"(api|access|private)?key|\w*(token|secret|passw(or)?d)|pass(phrase)?|pwd|pat|jwt|dsn"
    r"|auth(orization)?|credentials?|cookie|sig(nature)?|webhook"
)
# A name that ends in one of these says something about a secret, as AUTH_USER does.
_ABOUT_A_SECRET = frozenset(
    [
        "user",
        "username",
        "name",
        "email",
        "mode",
        "type",
        "method",
        "provider",
        "host",
        "domain",
        "endpoint",
        "file",
        "path",
        "dir",
    ]
)
_SCHEME = re.compile("^(bearer|basic|token) +", re.I)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s?#]+)@")
# As in a URL's query, a connection string, a header that is passed as an argument, or JSON.
_NAMED_VALUE = re.compile(
    r"""([\w-]+)["']?\s*(?:=|:(?!//))\s*["']?((?:(?:bearer|basic|token) +)?[^\s&;?"']+)""", re.I
)
_SHORTEST = 4


def names_a_secret(name: str) -> bool:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    is_about_one = bool(words) and words[-1] in _ABOUT_A_SECRET
    return not is_about_one and any(map(_SECRET_WORD.fullmatch, words))


def secrets_among(named: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The values under a secret's name, and the secrets that other values have a place for."""
    for name, value in named:
        if names_a_secret(name):
            yield _SCHEME.sub("", value).strip()
        for password in _PASSWORD_IN_URL.findall(value):
            yield from (password, unquote(password))
        for inner_name, inner in _NAMED_VALUE.findall(value):
            if names_a_secret(inner_name):
                yield from (_SCHEME.sub("", inner), unquote_plus(inner))


def worth_masking(secrets: Iterable[str]) -> list[str]:
    """The longest first, since one may hold another."""
    found = {
        s for s in secrets if len(s) >= _SHORTEST and s.lower() not in ("true", "false", "none")
    }
    return sorted(found, key=len, reverse=True)


def without_secrets(value: Any, secrets: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {without_secrets(k, secrets): without_secrets(v, secrets) for k, v in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, secrets) for item in value]
    if not isinstance(value, str):
        return MASK if str(value) in secrets else value
    for secret in secrets:
        value = value.replace(secret, MASK)
    return _PASSWORD_IN_URL.sub(lambda url: url[0].replace(f":{url[1]}@", f":{MASK}@"), value)
