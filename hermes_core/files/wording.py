"""The runner's own sentences, which live in prompts/ for an experimenter to change."""

from functools import cache
from pathlib import Path

from hermes_core.files.yaml_files import YamlFile

# By path, because the folder that the user is in may have a prompts/ of its own.
PROMPTS = Path(__file__).parents[2] / "prompts"
_LONGEST_REPEATED_QUERY = 300


def say(key: str, /, **values: object) -> str:
    """One of the sentences in feedback.yml."""
    try:
        return feedback().value[key].format(**values)
    except (LookupError, ValueError) as error:
        placeholders = ", ".join(values) or "none"
        cause = f"{key} is missing or cannot be filled in; its placeholders are {placeholders}"
        raise feedback().error([key], cause) from error


@cache
def feedback() -> YamlFile[dict[str, str]]:
    return YamlFile(PROMPTS / "feedback.yml", dict[str, str])


def with_query(advice: str, query: str) -> str:
    """The advice with {query} filled in, unless the query is too long to repeat."""
    is_short = len(query) <= _LONGEST_REPEATED_QUERY
    return advice.replace("{query}", query if is_short else say("go_on_with_query")).strip()
