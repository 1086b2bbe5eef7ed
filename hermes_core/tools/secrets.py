"""Secrets are known from the place in which they are given, and masked wherever they return."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import unquote, unquote_plus

MASK = "[secret]"
_SECRET_WORD = re.compile(
    r"\w*(keys?|token|secrets?|passw(or)?d)|(pg)?pass|passphrase|pwd?|pat|jwt|dsn"
    r"|auth(orization)?|credentials?|cookie|sig(nature)?|webhook"
)
# These say something about a secret, as AUTH_USER does, or are keys of another kind.
_NO_SECRET = re.compile(
    r"\b(user(name)?|name|email|mode|type|method|provider|host|domain|endpoint|file|path|dir"
    r"|ttl|timeout|expiry|(auth|token) ur[il]"
    r"|(project|space|issue|sort|primary|partition|cache|public) keys?)$"
)
_SCHEME = re.compile("^(bearer|basic|token) +", re.I)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s?#]+)@")
# In what the user gave, also one that is not escaped, or a token in the user's place.
_CREDENTIAL_IN_URL = re.compile(r"://(?:[^/\s:@]*:(?!\d+/)(\S+)|(?<=//)([\w-]{16,}))@")
_NAMED_VALUES = (
    re.compile(
        r"""(?<![\w-])([\w-]++)["']?\s*[=:](?!//)\s*["']?((?i:bearer |basic |token )?[^\s&;?"']+)"""
    ),
    re.compile(r"[?&]([\w-]+)=([^\s&;]+)"),  # a URL's query
    re.compile(r"(?:^|;)\s*([\w -]+)=([^;]+)"),  # a connection string
    re.compile(r"^([\w-]+): (.+)"),  # a header
)
_SHORTEST = 4


def names_a_secret(name: str) -> bool:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return any(map(_SECRET_WORD.fullmatch, words)) and not _NO_SECRET.search(" ".join(words))


def secrets_among(named: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The values under a secret's name, and the secrets that other values have a place for."""
    for name, value in named:
        inner = [pair for pattern in _NAMED_VALUES for pair in pattern.findall(value)]
        found = [text for key, text in [(name, value), *inner] if names_a_secret(key)]
        found += [part for text in found for part in re.findall(r"=([^;=]{8,})", text)]  # cookies
        for text in [*found, *map("".join, _CREDENTIAL_IN_URL.findall(value))]:
            bare = _SCHEME.sub("", text).strip()
            yield from (bare, unquote(bare), unquote_plus(bare))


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
