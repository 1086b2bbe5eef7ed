"""The three kinds of error: the user's, the run's, and feedback for the model."""

from importlib.util import find_spec

from pydantic import ValidationError


class UsageError(Exception):
    """A flag, file or query is wrong. The message is one line that names the fix."""


class UnsupportedSettingError(UsageError):
    """The server cannot honour a setting, so an experiment would not measure what it says."""


class RunError(Exception):
    """The input was sound but the run could not go on."""


class TurnTimeoutError(RunError):
    """The turn's time ran out."""


class CancelledError(RunError):
    """Whoever asked for the reply no longer wants it."""


class ServerUnavailableError(RunError):
    """The server could not be reached, was overloaded, or broke off. Another may do better."""


class RefusedError(RunError):
    """The server refused this request for what it holds, and may take the next."""


class Terminated(KeyboardInterrupt):
    """A signal asks the program to end. A turn cleans up as for Ctrl-C, and passes it on."""


class ToolError(Exception):
    """Raised by a tool. The message goes to the model as the call's result."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command unless the modules of an extra are there."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UsageError(
            f"{' and '.join(missing)} not installed: "
            f'in the hermes-fc checkout, run pip install -e ".[{extra}]"'
        )


def describe_validation(error: ValidationError) -> str:
    """Pydantic's findings on one line, each with the field it is about."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        for fault in error.errors()
    )


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
