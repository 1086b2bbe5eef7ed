"""The words and codes in a text."""

import re

# Letters and digits of scripts that put spaces between words. In the others, a word ends anywhere.
SPACED = r"[^\W\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af]"
CODE = re.compile(
    r"(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w-])(?!-?\d+e-?\d\d?\b)(?=[\w-]*?[A-Za-z][-_]?\d)[\w-]++",
    re.ASCII,
)
_SPACING = r"[\s()\u2010-\u2015-]"


def codes_in(text: str) -> list[str]:
    """Email addresses, and words in which a digit follows a letter, such as PX-4471."""
    return CODE.findall(text)


def whole(value: str) -> re.Pattern[str]:
    """Finds the value in any case and spacing, but not as a part of a longer word or code."""
    text = value.strip(" .!?")
    characters = re.sub(_SPACING, "", text)
    if not characters:
        return re.compile("(?!)")
    start = end = ""
    if re.match(SPACED, characters[0]):
        start = rf"(?<!{SPACED})(?<!{SPACED}[-.@])"
    if re.match(SPACED, characters[-1]):
        end = rf"(?!{SPACED})(?![-.@]{SPACED})"
    if re.search(r"\d{8}$", characters):  # An account number that lacks its last group is another.
        end += r"(?! \d{2,4}\b)"
    return re.compile(start + f"{_SPACING}*".join(map(re.escape, characters)) + end, re.I)
