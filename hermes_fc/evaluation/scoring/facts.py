"""Whether an answer states a fact, and whether a value is the expected one."""

import re
from typing import Any

from hermes_core.messages import to_json

# Scripts that put no space between words, or none before their endings.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
_LETTER = rf"[^\W{_UNSPACED}]"
_PLAIN_MARKS = str.maketrans("\u2019\u2212\u2013\u2011", "'---")


def states(answer: str, fact: str | list[str]) -> bool:
    """Whether the answer holds the fact as whole words, or one of a list of wordings."""
    wordings = [fact] if isinstance(fact, str) else fact
    return any(re.search(_pattern(_normal(wording)), _normal(answer)) for wording in wordings)


def _pattern(wording: str) -> str:
    def apart(edge: str, guard: str) -> str:
        return "" if re.match(f"[{_UNSPACED}]", edge) else guard

    # A figure may touch its unit, as in 23C, but is not found inside 123, 23.5 or -23.
    figure_starts = rf"(?<![\d.])(?<!(?<!{_LETTER})(?<![%\u00b0])-)"
    before = figure_starts if wording[0].isdigit() else apart(wording[0], f"(?<!{_LETTER})")
    after = r"(?!\.?\d)" if wording[-1].isdigit() else apart(wording[-1], f"(?!{_LETTER})")
    return before + re.escape(wording) + after


def _normal(text: str) -> str:
    text = " ".join(text.casefold().translate(_PLAIN_MARKS).split())
    text = re.sub(r"\b_+|_+\b", "", text) or text  # Markdown's emphasis
    text = re.sub(r"(?<!\w)-([$\u20ac\u00a3\u00a5])(?=\d)", r"\1-", text)
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    return re.sub(r"(?<=\d)\.\d+", lambda decimals: decimals[0].rstrip("0").rstrip("."), text)


def differences(given: Any, expected: Any, place: str = "") -> list[str]:
    """An object may have further fields. Case, and quotes around a number, do not count."""
    if isinstance(given, dict) and isinstance(expected, dict):
        fields = [(given.get(key), value, f"{place}.{key}") for key, value in expected.items()]
    elif isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        fields = [(item, expected[n], f"{place}[{n}]") for n, item in enumerate(given)]
    elif _is_same(given, expected):
        return []
    else:
        return [f"{place.lstrip('.') or 'it'} is {to_json(given)}, not {to_json(expected)}"]
    return [difference for field in fields for difference in differences(*field)]


def _is_same(one: Any, other: Any) -> bool:
    kinds = {type(one), type(other)}
    if kinds == {str}:
        return bool(one.strip().casefold() == other.strip().casefold())
    if kinds in ({str, int}, {str, float}):
        return _normal(str(one)) == _normal(str(other))
    return bool(one == other) and (bool not in kinds or len(kinds) == 1)  # To Python, True is 1.
