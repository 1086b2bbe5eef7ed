"""Keeping passwords and keys out of what `tune` and `chat` save."""

import os
import re
from typing import Any

from hermes_core.checks.value_kinds import field_name, leaves
from hermes_core.tools.secrets import secrets_among, without_secrets, worth_masking

# In a result, a bare `key` or `pass` is more often an issue's id or a season ticket.
_SECRET_FIELD = re.compile(
    r"password|passwd|secret|token(?!s|i)|(api|private|access)[-_]?key|credential|cookie", re.I
)
_SHORTEST_VARIABLE = 8


def masked(data: Any) -> Any:
    """The data without any value that a field of it, or the environment, names as a secret."""
    fields = [(field_name(path), str(value)) for path, value in leaves(data)]
    fields += [pair for pair in os.environ.items() if len(pair[1]) >= _SHORTEST_VARIABLE]
    named = [("secret" if _SECRET_FIELD.search(name) else "", text) for name, text in fields]
    return without_secrets(data, worth_masking(secrets_among(named)))
