"""The words and codes in a text."""

import re
import unicodedata

# Letters and digits of scripts that put spaces between words. In the others, a word ends anywhere.
SPACED = r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff]"
CODE = re.compile(
    r"(?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w-])(?!-?\d+e-?\d\d?\b)(?=[\w-]*?[A-Za-z][-_]?\d)[\w-]++",
    re.ASCII,
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u02bc\u2212\u2013\u2011", "'''---")
_SPACING = r"[\s()\u2010-\u2015-]"


def plain(text: str) -> str:
    """The text without what only changes its look: curly quotes, invisible marks, LaTeX's {,}."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).translate(_PLAIN_MARKS)
    text = re.sub(r"(?<=\d)\\(?=%)", "", text)
    return re.sub(r"(?<=\d)(?:\{([,.])\}|\\(,))(?=\d)", lambda mark: mark[1] or mark[2], text)


def codes_in(text: str) -> list[str]:
    """Email addresses, and words in which a digit follows a letter, such as PX-4471."""
    return CODE.findall(text)


def whole(value: str) -> re.Pattern[str]:
    """Finds the value in any case and spacing, but not as a part of a longer word or code."""
    text = plain(value).strip(" .!?")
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
