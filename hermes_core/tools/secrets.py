"""Secrets are known from the place in which they are given, and masked wherever they return."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import unquote, unquote_plus

from hermes_core.messages import leaves

MASK = "[secret]"
_SECRET_WORD = re.compile(
    r"\w*(keys?|token|secrets?|passw(or)?d)|(pg)?pass|passphrase|pwd?|pat|jwt|dsn"
    r"|auth(orization)?|credentials?|cookie|sig(nature)?|webhook"
)
# Names that only look secret, such as AUTH_USER and SORT_KEY.
_NO_SECRET = re.compile(
    r"\b(user(name)?|name|email|mode|type|method|provider|host|domain|endpoint|file|path|dir"
    r"|ttl|timeout|expiry|count|(auth|token) ur[il]"
    r"|(project|space|issue|sort|primary|partition|cache|public) keys?)$"
)
_SCHEME = re.compile("^(bearer|basic|token) +", re.I)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s?#]+)@")
# For the user's own URLs. It also finds an unescaped password, and a token as the user name.
_CREDENTIAL_IN_URL = re.compile(r"://(?:[^/\s:@]*:(?!\d+/)(\S+)|(?<=//)([\w-]{16,}))@")
_NAMED_VALUES = (
    re.compile(
        r"""(?<![\w-])([\w-]++)["']?\s*[=:](?!//)\s*["']?((?i:bearer |basic |token )?[^\s&;?"']+)"""
    ),
    re.compile(r"[?&]([\w-]+)=([^\s&;]+)"),  # a URL's query
    re.compile(r"(?:^|;)\s*([\w -]+)=([^;]+)"),  # a connection string
    re.compile(r"^([\w-]+): (.+)"),  # a header
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]*)")
_RECORD_KEY = re.compile(r"(?i)^(?!.*(api|access|private|signing|ssh))(.*)keys?\W*$")
_SHORTEST, _SHORTEST_VARIABLE, _SHORTEST_BARE_KEY = 4, 8, 16


def names_a_secret(name: str) -> bool:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return any(map(_SECRET_WORD.fullmatch, words)) and not _NO_SECRET.search(" ".join(words))


def secrets_among(named: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The values under a secret's name, and the secrets inside URLs, headers and the like."""
    for name, value in named:
        inner = [pair for pattern in _NAMED_VALUES for pair in pattern.findall(value)]
        found = [text for key, text in [(name, value), *inner] if names_a_secret(key)]
        found += [part for text in found for part in re.findall(r"=([^;=]{8,})", text)]  # cookies
        for text in [*found, *map("".join, _CREDENTIAL_IN_URL.findall(value))]:
            bare = _SCHEME.sub("", text).strip()
            yield from (bare, unquote(bare), unquote_plus(bare))


def named_arguments(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A command's values, each under the name of its flag, for `secrets_among`."""
    for flag, value in pairwise(arguments):
        if flag in ("-u", "--user"):
            yield from _password(value.partition(":")[2])
        elif flag == "-p":
            yield from _password(value)
        elif re.fullmatch(r"--[\w-]+", flag) and not value.startswith("--"):
            yield flag, value
    for argument in arguments:
        yield "", argument
        if joined := re.fullmatch(r"(?:-p|(?:-u|--user=)[^:]+:)(.+)", argument):
            yield from _password(joined[1])


def _password(value: str) -> list[tuple[str, str]]:
    """The value of -p or -u as a password, unless it is a port, version, user id or path."""
    is_other = re.fullmatch(r"\d{1,5}([.:]\d{1,5})*|--.*", value)
    # Unlike Path.exists, this takes text that is too long for a path.
    return [] if is_other or os.path.exists(value) else [("password", value)]  # noqa: PTH110


def masked(data: Any) -> Any:
    """The data without any value that one of its fields, or the environment, names as a secret."""
    named = [
        (name, value)
        for name, value in os.environ.items()
        if len(value) >= _SHORTEST_VARIABLE and name != "PWD"  # the working folder
    ]
    for path, value in leaves(data):
        # A short value in a field called just "key" identifies a record, such as an issue.
        if len(str(value)) < _SHORTEST_BARE_KEY:
            path = re.sub(r"(?i)(^|\.)key$", "", path)
        named.append((path, str(value)))
    keys = [key for _, value in named for key in _PRIVATE_KEY.findall(value)]
    return without_secrets(data, worth_masking([*secrets_among(named), *keys]))


def shows_a_secret(data: Any) -> bool:
    """Whether the data holds a secret, or has a heading or a label that names one."""
    texts = [value for _, value in leaves(data) if isinstance(value, str)]
    headings = [text.partition("\n")[0] for text in texts]
    cells = [cell for line in headings for cell in re.split(r"[,;\t|]", line)]
    # A longer text is prose, and most columns that are called a key identify a record.
    names = [_RECORD_KEY.sub(r"\2", cell) for cell in cells if len(cell.split()) <= 3]
    return masked(data) != data or any(map(names_a_secret, names))


def worth_masking(secrets: Iterable[str]) -> list[str]:
    """The secrets that are not too short or common. Longest first, as one may hold another."""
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
