"""The runner's own sentences, which live in prompts/ for an experimenter to change."""

from functools import cache
from pathlib import Path

from hermes_core.files.yaml_files import YamlFile

# By path, because the folder that the user is in may have a prompts/ of its own.
PROMPTS = Path(__file__).parents[2] / "prompts"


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
