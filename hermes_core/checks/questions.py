"""Telling an answer that asks for something from one that only offers more. English only."""

import re

_REQUEST = re.compile(
    r"\b(?:please|kindly|(?:could|can|would|will) you(?: please| kindly)?|need you to)"
    r" (?:provide|give|tell|specify|share|confirm|clarify|supply|send me"
    r"|let me know (?:wh|the|your|how))"
    r"|\bI(?:'ll| will|'d| would)? (?:first )?(?:need|require)"
    r" (?:to know|your|the|an?|some|more)\b",
    re.I,
)
_OFFER = re.compile(
    r"\b(?:anything|something) else\b|\bif you\b|\b(?:how|what else) (?:can|may) I\b"
    r"|^(?:would|do) you (?:like|want|need)\b(?!.*\bor\b)|^is there\b|^need\b|^want\b",
    re.I,
)


def asks_for_input(answer: str) -> bool:
    prose = re.sub(r'```.*?```|"[^"\n]*"', "", answer.replace("\u2019", "'"), flags=re.S)
    sentences = [each.strip(" *_-") for each in re.split(r"(?<=[.!?\uff1f])\s+|\n", prose.strip())]
    asked = [each for each in sentences if not _OFFER.search(each)]
    is_a_question = any(each.endswith(("?", "\uff1f")) for each in asked if each in sentences[-2:])
    is_a_riddle = sentences[0].endswith("?") and len(sentences) == 2 and "?" not in sentences[1]
    return any(map(_REQUEST.search, asked)) or (
        is_a_question and not (is_a_riddle and "you" not in prose.lower())
    )
